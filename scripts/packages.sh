# What ./dev needs from Debian, and how it gets what is missing. Sourced by ./dev.
# shellcheck shell=bash

# shellcheck source=scripts/openmp.sh
source scripts/openmp.sh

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
tests|slurmctld slurmd slurm-client munge|to test on a Slurm of the tests' own
tests|dpkg-dev file binutils git man-db zsh fish systemd|to test the packages, manual pages, completions and units
slow|prometheus|to check the metrics with promtool
slow|debootstrap|to test installing on a bare system
browser|chromium chromium-driver|to test and measure the dashboard
sanitizers|libclang-rt-22-dev|for the sanitizers and libFuzzer
lint|git clang-format-22 clang-tidy-22 shellcheck|to check the sources
TABLE
}

# provide_with_apt GROUP...: returns once the groups' packages are there, or ends the script.
provide_with_apt() {
  local obstacle
  if [[ " $* " == *" tests "* ]] && has_other_openmp; then unpack_openmp; fi
  find_missing_packages "$@"
  ((${#missing[@]} > 0)) || return 0
  if obstacle=$(apt_obstacle); then
    fail "packages are missing, and $obstacle. They are, by their names in Debian 12:$purposes
$(other_ways)"
  fi
  say "Installing missing packages with apt-get:$purposes"
  update_apt
  as_root scripts/apt_install.sh "${missing[@]}" >&2 ||
    fail "apt-get could not install the packages; its reason is above. They are Debian 12's,
which has LLVM 22 in bookworm-security, so that suite must be among apt's sources.
$(other_ways)"
}

other_ways() {
  echo "Set KERNELCAST_PACKAGES=conda to use conda-forge's instead, or have an administrator run:"
  echo "  apt-get update && $PWD/scripts/apt_install.sh ${missing[*]}"
}

installed_packages() {
  dpkg-query --show --showformat '${Package}=${db:Status-Status} ' 2>/dev/null || true
}

# Fills `missing` with the groups' packages that aren't installed, and `purposes` with why.
find_missing_packages() {
  local installed group packages purpose package absent
  installed=$(installed_packages)
  ! has_other_openmp || installed+="libomp-22-dev=installed "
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
    echo "this system has no apt-get"
  elif ! may_be_root; then
    echo "installing Debian's packages takes root or sudo"
  else
    return 1
  fi
}

# Asks for no password: on a shared machine, sudo reports those who try it without the right.
may_be_root() {
  [[ $(id -u) != 0 ]] || return 0
  command -v sudo >/dev/null || return 1
  [[ " $(id -Gn) " =~ \ (sudo|wheel|admin)\  ]] || sudo -n true 2>/dev/null
}

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

update_apt() {
  [[ -z ${apt_updated:-} ]] || return 0
  apt_updated=yes
  if [[ $(id -u) != 0 ]]; then
    echo "Using apt-get takes root, so it goes through sudo." >&2
    sudo true || fail "sudo refused. $(other_ways)"
  fi
  # A source that has nothing to do with these packages may be the one that fails.
  as_root apt-get -q update >&2 || echo "dev: apt-get update failed; trying the lists at hand" >&2
}

# Whether apt's sources have all that is in `missing`. Later systems' Catch2 is another library.
apt_offers_missing() {
  local plan
  plan=$(LC_ALL=C apt-get --simulate install --no-install-recommends "${missing[@]}" 2>/dev/null) &&
    [[ $plan != *"Inst catch2 ("[3-9]* ]]
}
