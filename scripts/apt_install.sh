#!/usr/bin/env bash
# Installs the Debian packages that are named, as root. Debian would start their services, and enable
# them for each boot, but the tests only need the programs. A service that was there is left alone.
set -euo pipefail

policy=/usr/sbin/policy-rc.d
own_policy=$policy.kernelcast

new_services=()
for package in munge slurmctld slurmd prometheus man-db; do
  state=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ " $* " != *" $package "* || $state == installed ]] || new_services+=("$package")
done

# Packages ask this program before they start a service.
forbid_starting() {
  printf '#!/bin/sh\nexit 101\n' >"$own_policy"
  chmod +x "$own_policy"
  # A run that was killed has left its link, and has moved the system's policy already.
  [[ $policy -ef $own_policy ]] || ln --symbolic --backup=simple --suffix=.saved "$own_policy" "$policy"
}

finish() {
  local service
  # A run beside this one may have put the system's policy back already.
  if [[ $policy -ef $own_policy ]]; then
    rm "$policy" "$own_policy"
    [[ ! -e $policy.saved && ! -L $policy.saved ]] || mv "$policy.saved" "$policy"
  fi
  for service in "${new_services[@]}"; do
    [[ ! -e /etc/init.d/$service ]] || update-rc.d "$service" disable
    rm -f /etc/systemd/system/*.wants/"$service".{service,timer}
  done
}

if ((${#new_services[@]} > 0)); then
  echo "These services will be neither started nor enabled: ${new_services[*]}"
  trap finish EXIT
  forbid_starting
fi
# A machine that has just started may still be installing its own updates.
DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 install --yes \
  --no-install-recommends --no-remove "$@"
