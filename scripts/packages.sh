# What ./dev needs from the system, and how it gets what is missing. Sourced by ./dev.
# shellcheck shell=bash

# One line for each purpose: its group, its Debian packages, and what they are for.
debian_packages() {
  cat <<'TABLE'
build|cmake ninja-build ccache pkg-config|to run the build
build|clang-22 lld-22 libstdc++-12-dev|to compile and link Kernelcast
build|llvm-22 llvm-22-dev libclang-22-dev libclang-cpp22-dev liblld-22-dev|to compile kernels
build|zlib1g-dev libzstd-dev|for LLD's libraries
build|libzmq3-dev cppzmq-dev libmsgpack-cxx-dev libboost-dev|for messages and event loops
build|libsodium-dev libxxhash-dev|for keys and hashes
build|libcli11-dev libfmt-dev libspdlog-dev nlohmann-json3-dev|for options, text, logs and JSON
build|libsqlite3-dev|to keep detached jobs
build|libpng-dev|to write the demo's picture
build|python3-dev python3-venv|for the Python package
build|libopenblas0-pthread|for matrix products in Python kernels
build|catch2|for the tests
tests|g++ make mount|to test users' builds, and caches on odd file systems
tests|libeigen3-dev libomp-22-dev libgsl-dev libopenblas-dev|to test kernels that use OpenMP and libraries
tests|iproute2|to test partitions, in network namespaces
tests|rustc|to test the kernel that is written in Rust
sanitizers|libclang-rt-22-dev|for the sanitizers and libFuzzer
lint|git clang-format-22 clang-tidy-22 shellcheck|to check the sources
TABLE
}

# provide GROUP...: returns once the groups' tools and libraries are there, or ends the script.
provide() {
  local group python_groups=()
  provide_system "$@"
  for group in "$@"; do
    [[ $group == sanitizers ]] || python_groups+=("$group")
  done
  provide_python "${python_groups[@]}"
}

provide_system() {
  local obstacle
  find_missing_packages "$@"
  ((${#missing[@]} > 0)) || return 0
  if obstacle=$(apt_obstacle); then
    fail "$obstacle"$'\n'"What is needed, by its name in Debian 12:$purposes"
  fi
  install_with_apt
}

# Fills `missing` with the groups' packages that aren't installed, and `purposes` with why.
find_missing_packages() {
  local installed group packages purpose package absent
  installed=$(dpkg-query --show --showformat '${Package}=${db:Status-Status} ' 2>/dev/null || true)
  missing=()
  purposes=
  while IFS='|' read -r group packages purpose; do
    [[ " $* " == *" $group "* ]] || continue
    absent=()
    for package in $packages; do
      [[ " $installed" == *" $package=installed "* ]] || absent+=("$package")
    done
    ((${#absent[@]} > 0)) || continue
    missing+=("${absent[@]}")
    purposes+=$'\n'"  ${absent[*]}: $purpose"
  done < <(debian_packages)
}

# Prints why apt can't be used here, and fails if it can.
apt_obstacle() {
  if ! command -v apt-get >/dev/null; then
    echo "this system has no apt-get to install packages with. Install their equivalents, then use"
    echo "CMake directly, as docs/contributing.md shows."
  elif ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "packages are missing, and installing them takes root or sudo. Have an administrator run:"
    echo "  apt-get update && apt-get install --no-install-recommends ${missing[*]}"
  else
    return 1
  fi
}

install_with_apt() {
  # A machine that has just started may still be installing its own updates.
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  say "Installing missing packages with apt-get:$purposes"
  if ((EUID != 0)); then
    echo "That takes root, so it goes through sudo." >&2
    sudo true || fail "sudo refused. Have an administrator run:
  apt-get update && apt-get install --no-install-recommends ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  # A source that has nothing to do with these packages may be the one that fails.
  "${apt[@]}" update >&2 || echo "dev: apt-get update failed; trying the lists at hand" >&2
  "${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}" >&2 ||
    fail "apt-get could not install the packages; its reason is above. They are Debian 12's,
which has LLVM 22 in bookworm-security, so that suite must be among apt's sources."
}
