# The virtual environment in .venv, with the packages that pyproject.toml groups. Sourced by ./dev.
# shellcheck shell=bash

# Prints a Python that is new enough, and that can make environments and extension modules.
find_python() {
  local python
  for python in "${PYTHON:-python3}" /usr/bin/python3; do
    "$python" - 2>/dev/null <<'CHECK' && return
import ensurepip, os, sys, sysconfig
assert sys.version_info >= (3, 10)
assert os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h"))
print(sys.executable)
CHECK
  done
  return 1
}

# An environment holds absolute paths, and its Python belongs to one route.
environment_stamp() {
  echo "$PWD"
  [[ ${route:?} == debian ]] || echo "$route"
}

make_environment() {
  local python
  python=$(find_python) ||
    fail "found no Python 3.10 or later with its headers and venv; name one in PYTHON"
  say "Making .venv with $python"
  "$python" -m venv --clear .venv
  # Groups need pip 25.1.
  .venv/bin/python -m pip install --quiet --upgrade 'pip>=25.1' >&2
  environment_stamp >.venv/root
  # The compiler and the libraries may have changed along with Python.
  rm -f build/{,*/}{CMakeCache.txt,build.ninja,.ninja_log}
}

# provide_python GROUP...: returns once .venv has the groups' packages, or ends the script.
provide_python() {
  local group site
  [[ -x .venv/bin/python && $(cat .venv/root 2>/dev/null) == "$(environment_stamp)" ]] ||
    make_environment
  for group in "$@"; do
    ! cmp --silent pyproject.toml ".venv/has-$group" || continue
    say "Installing the Python packages for: $group"
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --group "$group" >&2 ||
      fail "pip could not install the packages; its reason is above"
    cp pyproject.toml ".venv/has-$group"
  done
  for site in .venv/lib/python*/site-packages; do
    echo "$PWD/build/python" >"$site/kernelcast.pth"
  done
}
