#!/usr/bin/env bash
# Installs the Debian packages that are missing. Usage: packages.sh build|wheel|aarch64|test|fuzz|calibrate|gpu-check
set -euo pipefail
source "$(dirname "$0")/common.sh"

packages=(g++ cmake ninja-build ccache git python3 patch xz-utils ca-certificates debian-archive-keyring "${libraries[@]}")
# From Debian 13 on, the system's XNNPACK is new enough.
if [ -r /etc/debian_version ] && [[ $(</etc/debian_version) =~ ^(1[3-9]|[2-9][0-9])\. ]]; then
  packages+=(libxnnpack-dev libpthreadpool-dev libcpuinfo-dev)
else
  packages+=(clang-19) # scripts/xnnpack.sh builds XNNPACK with it
fi
case "$1" in
wheel) packages+=(python3-venv) ;;
aarch64) packages+=(python3-venv clang-19)
  [ "$(uname -m)" = aarch64 ] || packages+=(g++-aarch64-linux-gnu) ;;
test) packages+=(python3-venv python3-dev libgtest-dev libgmock-dev librapidcheck-dev clang-format-19 clang-tidy-19
  libblas-dev qemu-user pocl-opencl-icd ocl-icd-opencl-dev libopencv-dnn-dev zstd
  chromium chromium-driver eslint node-typescript
  heaptrack libjemalloc2 libtcmalloc-minimal4
  linux-perf tmux qemu-system-arm cpio device-tree-compiler iproute2 openssh-client libwrap0) ;;
fuzz) packages+=(clang-19 libclang-rt-19-dev) ;;
gpu-check) packages+=(patchelf) ;;
calibrate) packages+=(hyperfine libbenchmark-tools python3-scipy) ;;
esac

if ! command -v dpkg-query >/dev/null; then
  say "this is not a Debian system, so nothing is installed; it needs the equivalents of: ${packages[*]}"
  exit
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

sudo=()
if [ "$(id -u)" != 0 ]; then
  command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get update && apt-get install ${missing[*]}"
  sudo=(sudo)
fi
say "installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
"${sudo[@]}" apt-get update -qq || say "apt-get update had errors; trying with the lists that it has"
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
