#!/bin/sh
# Starts one machine of {{ bundle.name }}, and installs it first if it never was. install.sh upgrades it.
set -eu
machine=${1:?usage: start.sh MACHINE [FOLDER] [--port N]}
shift
case ${1:--} in
  -*) home=/opt/pickglass/{{ bundle.name }}-$machine ;;
  *) home=$1; shift ;;
esac
[ -e "$home/current" ] || sh "$(dirname "$0")/install.sh" "$machine" "$home"
[ "$(cat "$home/station")" = "{{ bundle.name }}/$machine" ] || { echo "Error: $home holds another machine" >&2; exit 1; }
exec "$home/control" start "$@"
