#!/usr/bin/env bash
# Fetches the parts of the AArch64 Linux that the tests boot under qemu, and prints their folder in the cache:
#   4k/, 16k/    a kernel with that size of page, and the modules of its network card
#   root.cpio    busybox, dropbear and adbd, with Debian's C and C++ libraries
#   adb/         the adb client for this machine
# tests/support/guest.py boots them. Debian's archive keeps only the newest build of a package, so only the upstream
# versions are pinned. Debian's signature checks the files.
set -euo pipefail
source "$(dirname "$0")/common.sh"
source "$root/scripts/apt.sh"

linux_4k=6.1 linux_16k=6.12 busybox=1.35.0 dropbear=2022.83 adb=34.0.5

prefix=$cache/aarch64-guest-$linux_4k-$linux_16k-$busybox-$dropbear-$adb
lock aarch64-guest
if [ -f "$prefix/done" ]; then echo "$prefix"; exit; fi

# Usage: fetch_kernel FOLDER PATTERN. It takes the newest package whose name matches.
fetch_kernel() {
  local package module
  package=$(/usr/lib/apt/apt-helper cat-file apt/lists/*_Packages* | sed -n "s/^Package: \($2\)\$/\1/p" | sort -V | tail -n 1)
  [ -n "$package" ] || die "Debian's archive has no kernel named $2"
  private_apt download "$package"
  mkdir "$prefix/$1" "kernel-$1"
  dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x -C "kernel-$1" --wildcards '*/vmlinuz-*' '*/virtio*' '*failover.ko*'
  cp "kernel-$1"/boot/vmlinuz-* "$prefix/$1/vmlinuz"
  for module in virtio virtio_ring virtio_mmio failover net_failover virtio_net; do
    find "kernel-$1" -name "$module.ko*" -exec cp -t "$prefix/$1" {} +
  done
  find "$prefix/$1" -name '*.xz' -exec unxz {} +
}

fetch_guest() {
  local architecture=arm64
  prepare_apt "$mirror" bookworm bookworm-backports
  fetch_kernel 4k "linux-image-$linux_4k\.[0-9.-]*-cloud-arm64-unsigned"
  fetch_kernel 16k "linux-image-$linux_16k\..*-arm64-16k-unsigned"
  unpack_with_dependencies "$PWD/root" -t bookworm-backports \
    busybox-static="1:$busybox*" dropbear-bin="$dropbear*" adbd="$adb*" libstdc++6 zlib1g
  rm -rf root/usr/share root/usr/lib/*/gconv
  (cd root && find . | cpio --quiet -o -H newc -R 0:0) >"$prefix/root.cpio"
}

fetch_client() {
  prepare_apt "$mirror" bookworm bookworm-backports
  unpack_with_dependencies "$prefix/adb" -t bookworm-backports adb="1:$adb*"
  # The client uses this system's loader, and so must use its C and C++ libraries too.
  find "$prefix/adb" -regextype posix-extended -regex '.*/lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so.*' -delete
}

rm -rf "$prefix"
begin_fetch "the test guest is made of Debian's packages" "fetching the AArch64 test guest"
mkdir guest client
cd "$prefix/work/guest" && fetch_guest >&2
cd "$prefix/work/client" && fetch_client >&2
end_fetch
touch done
echo "$prefix"
