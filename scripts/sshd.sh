#!/usr/bin/env bash
# Unpacks OpenSSH's server into the cache for the tests, and prints its folder. Installing the package would start a
# server on this machine.
set -euo pipefail
source "$(dirname "$0")/common.sh"
source "$root/scripts/apt.sh"

prefix=$cache/sshd-$(debian_release)
lock sshd
if [ ! -f "$prefix/done" ]; then
  rm -rf "$prefix"
  begin_fetch "the tests take OpenSSH's server from Debian" "unpacking OpenSSH's server"
  prepare_apt "$mirror" "$(debian_release)" >&2
  private_apt download openssh-server >&2
  dpkg-deb -x openssh-server_*.deb "$prefix"
  end_fetch
  touch done
fi
echo "$prefix"
