# The route for those who can't have Debian's packages: conda-forge's, in .conda. Sourced by ./dev.
# shellcheck shell=bash

conda_prefix=$PWD/.conda
own_micromamba=$PWD/.cache/micromamba

# What the groups need beyond environment.yml, in the form of `debian_packages`.
conda_packages() {
  cat <<'TABLE'
tests|gxx=14 make util-linux|to test users' builds, and caches on odd file systems
tests|git|to test projects that fetch Kernelcast
tests|eigen=3.4 gsl openblas|to test kernels that use libraries
lint|git shellcheck|to check the sources
TABLE
}

# Prints the first of the user's programs that can make an environment.
find_conda() {
  local program
  for program in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda; do
    [[ -z $program ]] || ! type -P "$program" || return 0
  done
  return 1
}

# Prints the checkout's own micromamba. Getting it takes pip, and Python 3.10 or later.
get_micromamba() {
  local python=${PYTHON:-python3} client=$own_micromamba-client
  ! type -P "$own_micromamba/bin/micromamba" || return 0
  "$python" -c 'import pip, sys; assert sys.version_info >= (3, 10)' 2>/dev/null || return 1
  say "Getting micromamba from conda-forge, with py-rattler from pip"
  "$python" -m pip install --quiet --upgrade --only-binary :all: --target "$client" \
    'py-rattler==0.30.*' >&2 || return 1
  PYTHONPATH=$client "$python" scripts/get_micromamba.py "$own_micromamba" >&2 || return 1
  rm -rf "$client"
  echo "$own_micromamba/bin/micromamba"
}

# Sets `conda` to the program, or ends the script.
require_conda() {
  conda=$(find_conda || get_micromamba) ||
    fail "found no micromamba, mamba or conda to install conda-forge's packages with. Any of these will do:
  load your site's module for one of them (see \"module avail\"), or name it in MAMBA_EXE or CONDA_EXE;
  put micromamba on the PATH: it is one file and needs no root, and Mamba's manual has the download;
  name a Python 3.10 or later that has pip in PYTHON, and ./dev gets micromamba with it."
}

# run_conda ARGUMENT...: on .conda, with no questions.
run_conda() {
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" "$@" --quiet --prefix "$conda_prefix" >&2 ||
    fail "$conda could not install the packages; its reason is above"
}

conda_stamp() {
  echo "$conda_prefix"
  grep -v '^ *#' environment.yml
}

make_conda_environment() {
  require_conda
  say "Installing conda-forge's packages in .conda, from environment.yml (about 3 GB)"
  # What was built with the old one, or for it, goes too.
  rm -rf "$conda_prefix" .venv/root
  run_conda env create --file environment.yml
  conda_stamp >"$conda_prefix/has-build"
}

# provide_with_conda GROUP...: returns once .conda has the groups' packages, or ends the script.
provide_with_conda() {
  local group packages purpose wanted=()
  # An environment holds absolute paths, so one that was moved is made again.
  [[ $(cat "$conda_prefix/has-build" 2>/dev/null) == "$(conda_stamp)" ]] || make_conda_environment
  while IFS='|' read -r group packages purpose; do
    [[ " $* " == *" $group "* ]] || continue
    ! grep --quiet --no-messages -xF "$packages" "$conda_prefix/has-others" || continue
    require_conda
    say "Installing $packages in .conda, $purpose"
    read -ra wanted <<<"$packages"
    run_conda install --override-channels --channel conda-forge "${wanted[@]}"
    echo "$packages" >>"$conda_prefix/has-others"
  done < <(conda_packages)
  use_conda_environment
}

# For this script alone. What it builds finds the environment's libraries by itself.
use_conda_environment() {
  export PATH=$conda_prefix/bin:$PATH
  export CONDA_PREFIX=$conda_prefix CMAKE_PREFIX_PATH=$conda_prefix
  export PKG_CONFIG_LIBDIR=$conda_prefix/lib/pkgconfig:$conda_prefix/share/pkgconfig
  # A site's modules, or another environment, must not mix their libraries with these.
  unset PKG_CONFIG_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
  export PYTHON=$conda_prefix/bin/python
}
