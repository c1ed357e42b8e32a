#!/usr/bin/env bash
# Unpacks OpenSSH's server into the cache for the tests, and prints its folder. Installing the package would start a
# server on this machine.
set -euo pipefail
source "$(dirname "$0")/common.sh"
source "$root/scripts/apt.sh"

prefix=$cache/sshd-$(debian_release)
lock sshd
if [ ! -f "$prefix/done" ]; then
  mirror=$(debian_mirror)
  [ -n "$mirror" ] || die "the tests take OpenSSH's server from Debian, and this system has no Debian mirror"
  say "unpacking OpenSSH's server into $prefix"
  rm -rf "$prefix"
  mkdir -p "$prefix/work"
  cd "$prefix/work"
  prepare_apt "$mirror" "$(debian_release)" >&2
  private_apt download openssh-server >&2
  dpkg-deb -x openssh-server_*.deb "$prefix"
  cd "$prefix"
  rm -rf work
  touch done
fi
echo "$prefix"
