# Chooses between Debian's packages and conda-forge's, once for a checkout. Sourced by ./dev.
# shellcheck shell=bash

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
# shellcheck source=scripts/conda.sh
source scripts/conda.sh

route_file=.cache/packages

# Sets `route` to debian or conda.
choose_route() {
  local obstacle
  route=${KERNELCAST_PACKAGES:-$(cat "$route_file" 2>/dev/null || true)}
  case $route in
    debian | conda) return ;;
    "") route=debian ;;
    *) fail "KERNELCAST_PACKAGES, or else $route_file, says \"$route\"; it must be debian or conda" ;;
  esac
  find_missing_packages build
  ((${#missing[@]} > 0)) || return 0
  if ! obstacle=$(apt_obstacle); then
    update_apt
    ! apt_offers_missing || return 0
    obstacle="apt's sources lack LLVM 22 or another of Debian 12's packages"
  fi
  say "Using conda-forge's packages, since $obstacle"
  route=conda
}

# provide_system GROUP...: returns once the groups' tools and libraries are there, or ends the script.
provide_system() {
  choose_route
  if [[ $route == conda ]]; then provide_with_conda "$@"; else provide_with_apt "$@"; fi
  # Only a route that worked is kept.
  mkdir -p "$(dirname "$route_file")"
  echo "$route" >"$route_file"
}

# provide GROUP...: the same, with the groups' Python packages.
provide() {
  local group python_groups=()
  provide_system "$@"
  for group in "$@"; do
    [[ $group =~ ^(sanitizers|browser)$ ]] || python_groups+=("$group")
  done
  provide_python "${python_groups[@]}"
}
