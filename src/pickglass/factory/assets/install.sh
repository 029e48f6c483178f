#!/bin/sh
# Installs or upgrades one machine of {{ bundle.name }}, with no network.
set -eu
fail() { echo "Error: $1" >&2; exit 1; }

case ${1:-} in
  {{ bundle.factory.machines | join(" | ") }}) machine=$1; shift ;;
  *) fail "usage: install.sh MACHINE [FOLDER] [--frames DIR] [--force]. The machines are: {{ bundle.factory.machines | join(', ') }}" ;;
esac
case ${1:--} in
  -*) home=/opt/pickglass/{{ bundle.name }}-$machine ;;
  *) home=$1; shift ;;
esac
bundle=$(cd "$(dirname "$0")" && pwd)
(cd "$bundle" && sha256sum --check --quiet SHA256SUMS) || fail "$bundle is damaged; copy it again"

python=${PYTHON:-$(command -v python{{ python }} || echo python3)}
found=$("$python" -c 'import platform, sys; print("%d.%d" % sys.version_info[:2], sys.platform, platform.machine())') || true
[ "$found" = "{{ python }} {{ platform }}" ] ||
  fail "this bundle needs Python {{ python }} on {{ platform }}, and $python is ${found:-missing}; set PYTHON"
mkdir -p "$home" || fail "$home cannot be made; give another folder"
home=$(cd "$home" && pwd)

# Releases with the same libraries share one environment. A bundle with no wheels uses the Python as it is.
if [ -d "$bundle/wheels" ]; then
  environment=$home/environments/{{ python }}-$(sha256sum < "$bundle/requirements.txt" | cut -c1-12)
  if [ ! -e "$environment/complete" ]; then
    echo "Installing the libraries in $environment"
    "$python" -m venv --clear --without-pip "$environment"
    "$environment/bin/python" -I "$(ls "$bundle"/wheels/pip-*.whl)/pip" --isolated install --quiet --no-index --no-deps \
      --disable-pip-version-check --root-user-action ignore "$bundle"/wheels/*.whl
    touch "$environment/complete"
  fi
  python=$environment/bin/python
fi
PYTHONPATH=$bundle/tools exec "$python" -BP -m pickglass.factory.control --home "$home" install "$bundle" "$machine" "$@"
