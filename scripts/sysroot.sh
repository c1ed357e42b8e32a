#!/usr/bin/env bash
# Unpacks this Debian release's AArch64 libraries into the cache, and prints their root folder. The cross build compiles
# against them. The folder also has Python, so that the tests can run the wheel under qemu.
set -euo pipefail
source "$(dirname "$0")/common.sh"
source "$root/scripts/apt.sh"

packages=("${libraries[@]}" libc6-dev libstdc++6 libpython3-dev python3
  libgtest-dev libgmock-dev librapidcheck-dev ocl-icd-opencl-dev)

# The folder's name is part of every compile command, so a new package is added to the same folder.
prefix=$cache/aarch64-sysroot-$(debian_release)
lock aarch64-sysroot
mkdir -p "$prefix"
touch "$prefix/packages"
if printf '%s\n' "${packages[@]}" | grep -vxFf "$prefix/packages" >/dev/null; then
  begin_fetch "the cross build takes its libraries from Debian" "unpacking Debian's AArch64 libraries"
  architecture=arm64
  prepare_apt "$mirror" "$(debian_release)" >&2
  unpack_with_dependencies "$prefix" "${packages[@]}" >&2
  end_fetch
  [ -e lib ] || ln -s usr/lib lib
  printf '%s\n' "${packages[@]}" >>packages
fi
echo "$prefix"
