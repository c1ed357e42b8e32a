#!/usr/bin/env bash
# Unpacks the libraries that the AArch64 tests run under qemu into the cache, and prints their root folder. They are
# Debian 13's Arm Compute Library with its C and C++ libraries, and PyTorch's wheel, which has its own copy of Arm
# Compute Library beneath oneDNN.
set -euo pipefail
source "$(dirname "$0")/common.sh"
source "$root/scripts/apt.sh"

acl_version=24.11
torch="torch==2.9.1 --hash=sha256:62b3fd888277946918cba4478cf849303da5359f0fb4e3bfb86b0533ba2eaf8d"

prefix=$cache/aarch64-acl-$acl_version-torch-2.9.1
lock aarch64
if [ ! -f "$prefix/done" ]; then
  rm -rf "$prefix"
  begin_fetch "the AArch64 tests take their libraries from Debian" "unpacking AArch64 libraries"
  architecture=arm64
  prepare_apt "$mirror" trixie >&2
  private_apt download libarm-compute{43,-dev}="$acl_version*" libc6 libstdc++6 libgcc-s1 zlib1g >&2
  for package in *.deb; do dpkg-deb -x "$package" "$prefix"; done
  ln -s usr/lib "$prefix/lib"
  echo "$torch" >torch.txt
  "$root/.venv/bin/pip" download -q --no-deps --require-hashes -r torch.txt --only-binary :all: \
    --platform manylinux_2_28_aarch64 --python-version 3.11 >&2
  python3 -m zipfile -e torch-*.whl wheel
  mkdir "$prefix/torch"
  mv wheel/torch/lib "$prefix/torch"
  mv wheel/torch.libs "$prefix"
  end_fetch
  touch done
fi
echo "$prefix"
