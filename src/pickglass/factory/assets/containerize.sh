#!/bin/sh
# Builds the image that compose.yaml runs. It needs BentoML, Docker and a network.
set -eu
BENTOML_HOME=$(mktemp -d)
export BENTOML_HOME BENTOML_DO_NOT_TRACK=true
trap 'rm -rf "$BENTOML_HOME"' EXIT
bentoml import "$(cd "$(dirname "$0")" && pwd)/bentos/{{ bundle.host.line }}/{{ bundle.host.archive }}"
bentoml containerize {{ bundle.host.tag }} "$@"
