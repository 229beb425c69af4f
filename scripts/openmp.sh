# Debian's versions of libomp exclude each other, and ./dev removes nobody's packages. So where
# another is installed, the tests' own is unpacked in the checkout. Sourced by ./dev.
# shellcheck shell=bash

own_openmp=$PWD/.cache/openmp

has_other_openmp() {
  local installed
  installed=" $(installed_packages)"
  [[ $installed != *" libomp-22-dev=installed "* ]] || return 1
  [[ ${installed/ libomp5-19=/ } =~ \ (libomp5-[0-9]+|libomp-[0-9]+-dev)=installed ]]
}

unpack_openmp() {
  local unfinished=$own_openmp.unfinished package
  [[ ! -d $own_openmp ]] || return 0
  say "Unpacking the tests' OpenMP in .cache/openmp, since installing it would remove this system's"
  ! may_be_root || update_apt
  rm -rf "$unfinished"
  mkdir -p "$unfinished"
  (cd "$unfinished" && apt-get -q -o APT::Sandbox::User="$(id -un)" download libomp-22-dev libomp5-19) >&2 ||
    fail "apt-get could not download OpenMP; its reason is above"
  for package in "$unfinished"/*.deb; do
    dpkg-deb --extract "$package" "$unfinished"
    rm "$package"
  done
  mv "$unfinished" "$own_openmp"
}

# with_openmp COMMAND...: runs it so that kernels find the tests' OpenMP.
with_openmp() (
  if [[ ${route:?} == debian ]] && has_other_openmp; then
    export CPATH=$own_openmp/usr/lib/llvm-22/lib/clang/22/include${CPATH:+:$CPATH}
    export LD_LIBRARY_PATH=$own_openmp/usr/lib/llvm-19/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  fi
  "$@"
)
