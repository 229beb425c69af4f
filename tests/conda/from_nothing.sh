#!/usr/bin/env bash
# Tries the last commit by conda-forge's route: as an ordinary user, on a minimal Debian that has no
# compiler, headers or Python. It needs root, debootstrap, and the network.
# Usage: from_nothing.sh MICROMAMBA
set -euo pipefail

checkout=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
micromamba=${1:?name the program micromamba}
user_id=1000
certificates=/etc/ssl/certs/ca-certificates.crt

# inside ID COMMAND...: the mounts and the processes end with the command.
inside() {
  local name settings=()
  for name in {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY PIP_INDEX_URL CONDA_CHANNEL_ALIAS \
    CMAKE_BUILD_PARALLEL_LEVEL; do
    [[ -z ${!name:-} ]] || settings+=("$name=${!name}")
  done
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child bash -ec '
    mount -t proc proc "$1/proc"
    mount --rbind /dev "$1/dev"
    mount --rbind /sys "$1/sys"
    mount --bind "$2" "$1/home/user/.cache/ccache"
    chroot --userspec "$3:$3" --groups "$3" "$1" "${@:4}"' - "$system" "$objects" "$1" \
    env --ignore-environment --chdir /home/user/kernelcast HOME=/home/user \
    PATH=/usr/local/bin:/usr/sbin:/usr/bin SSL_CERT_FILE="$certificates" \
    PIP_CERT="$certificates" "${settings[@]}" "${@:2}"
}

make_system() {
  local mirror
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  debootstrap --variant=minbase bookworm "$system" ${mirror:+"$mirror"} >/dev/null
  install -D --mode 644 "$certificates" "$system$certificates"
  install "$micromamba" "$system/usr/local/bin/micromamba"
  echo "user:x:$user_id:$user_id::/home/user:/bin/bash" >>"$system/etc/passwd"
  mkdir -p "$system/home/user/"{kernelcast,.cache/ccache} "$objects"
  git -c safe.directory="$checkout" -C "$checkout" archive HEAD |
    tar --extract --touch --directory "$system/home/user/kernelcast"
  chown -R "$user_id:$user_id" "$system/home/user" "$objects"
}

check_that_services_stay_off() {
  inside 0 apt-get -qq update
  # shellcheck disable=SC2016
  inside 0 bash -exc 'scripts/apt_install.sh munge >/dev/null
    test -x /usr/sbin/munged
    test -z "$(grep -lx munged /proc/[0-9]*/comm)"
    test -z "$(find /etc/rc?.d /etc/systemd/system -name "S*munge" -o -name munge.service)"
    test -z "$(find /usr/sbin -name "policy-rc.d*")"'
}

system=$(mktemp --directory /var/tmp/kernelcast-system.XXXXXX)
trap 'rm -rf --one-file-system "$system"' EXIT
chmod 755 "$system"
# ccache's folder is all that lasts from one run to the next.
objects=/var/cache/kernelcast-tests/ccache

make_system
inside "$user_id" tests/conda/as_user.sh
check_that_services_stay_off
echo "The route through conda-forge works from nothing."
