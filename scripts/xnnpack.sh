#!/usr/bin/env bash
# Builds the embedded XNNPACK into the cache, once, and prints its prefix.
# Usage: xnnpack.sh [--cross] [SOURCE_FOLDER]. With --cross, it is built for AArch64.
set -euo pipefail
source "$(dirname "$0")/common.sh"
source "$root/scripts/apt.sh"

commit=4ea82e595b36106653175dcb04b2aa532660d0d8
version=0.0~git20241108.4ea82e5
tarball_sha256=90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99
pthreadpool_version=0.0~git20240616.560c60d
cpuinfo_version=0.0~git20250327.39ea79a

cross=
if [ "${1:-}" = --cross ]; then
  cross=aarch64-linux-gnu
  architecture=arm64
  shift
fi
source_folder=${1:+$(realpath -e "$1")}
name=xnnpack-${commit:0:7}
if [ -n "$source_folder" ]; then
  [ -f "$source_folder/include/xnnpack.h" ] || die "$source_folder is not XNNPACK's source: it has no include/xnnpack.h"
  # The name depends on the files' modification times, so that editing the source causes a new build.
  name=xnnpack-$(find "$source_folder"/{CMakeLists.txt,include,src} -type f -printf '%p %T@\n' | sort | sha256sum | cut -c1-12)
fi
# GCC 12 keeps an accumulator of the main FP32 kernel in memory, which halves its speed.
export CC=${XNNPACK_CC:-$(command -v clang-19 || command -v clang || echo cc)}
export CXX=${XNNPACK_CXX:-$(command -v clang++-19 || command -v clang++ || echo c++)}
name+=${cross:+-aarch64}-$(basename "$CC")
prefix=$cache/$name
lock "$name"
if [ -f "$prefix/done" ] && [ -f "$prefix/static.a" ]; then echo "$prefix"; exit; fi

rm -rf "$prefix"
mkdir -p "$prefix"/{work,lib,include}
cd "$prefix/work"

fetch_debian_dependencies() {
  prepare_apt "$mirror" trixie
  private_apt download libpthreadpool{0,-dev}="$pthreadpool_version*" libcpuinfo{0,-dev}="$cpuinfo_version*"
  for package in *.deb; do dpkg-deb -x "$package" unpacked; done
  cp -P unpacked/usr/lib/*/lib{pthreadpool,cpuinfo}.so* "$prefix/lib"
  cp unpacked/usr/include/*.h "$prefix/include"
  options+=(-DXNNPACK_USE_SYSTEM_LIBS=ON "-DCPUINFO_SOURCE_DIR=$prefix" "-DPTHREADPOOL_SOURCE_DIR=$prefix"
    "-DCPUINFO_LIBRARY=$prefix/lib/libcpuinfo.so" "-DPTHREADPOOL_LIBRARY=$prefix/lib/libpthreadpool.so")
}

fetch_debian_source() {
  private_apt source --download-only xnnpack/trixie
  echo "$tarball_sha256  xnnpack_$version.orig.tar.xz" | sha256sum --check --quiet
  mkdir "$prefix/source"
  tar -xf "xnnpack_$version.orig.tar.xz" -C "$prefix/source"
  tar -xf xnnpack_*.debian.tar.xz -C "$prefix/source"
  patch -s -d "$prefix/source" -p1 <"$prefix/source/debian/patches/fix-aarch64-ftbfs-gcc13.patch"
}

# git checks the content against the commit's hash; XNNPACK pins its own dependencies.
fetch_upstream_source() {
  git init -q "$prefix/source"
  git -C "$prefix/source" fetch -q --depth 1 https://github.com/google/XNNPACK "$commit"
  git -C "$prefix/source" checkout -q FETCH_HEAD
}

build() {
  options=()
  if [ -n "$mirror" ]; then fetch_debian_dependencies; fi
  if [ -n "$source_folder" ]; then ln -s "$source_folder" "$prefix/source"
  elif [ -n "$mirror" ]; then fetch_debian_source
  else fetch_upstream_source
  fi
  if [ -z "$source_folder" ]; then
    # The result is cached whole, so ccache would only add its own cost.
    export CCACHE_DISABLE=1
    # Joining the microkernels has been checked only for the pinned commit, on these two architectures.
    case $(uname -m) in
    x86_64 | aarch64) options+=("-DCMAKE_PROJECT_XNNPACK_INCLUDE=$root/cmake/XnnpackUnity.cmake") ;;
    esac
  fi
  if [ -n "$cross" ]; then
    options+=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_{C,CXX,ASM}_COMPILER_TARGET=$cross)
  fi
  # The run path is relative, because XNNPACK, pthreadpool and cpuinfo are copied together into each build.
  cmake -S "$prefix/source" -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    -DXNNPACK_LIBRARY_TYPE=shared -DXNNPACK_BUILD_TESTS=OFF -DXNNPACK_BUILD_BENCHMARKS=OFF \
    -DXNNPACK_BUILD_ALL_MICROKERNELS=OFF -DXNNPACK_ENABLE_KLEIDIAI=OFF \
    -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON '-DCMAKE_INSTALL_RPATH=$ORIGIN' "${options[@]}"
  cmake --build build --target XNNPACK -j "$(nproc)"
  cp -P build/libXNNPACK.so* "$prefix/lib"
  cp "$prefix/source/include/xnnpack.h" "$prefix/include"
  # One test records a program that links XNNPACK statically.
  find build/CMakeFiles -path '*.dir/*' -name '*.o' -print0 | xargs -0 "${cross:+$cross-}ar" qc "$prefix/static.a"
  "${cross:+$cross-}ranlib" "$prefix/static.a"
  if [ -z "$mirror" ]; then
    cp build/pthreadpool/libpthreadpool.a build/cpuinfo/libcpuinfo.a "$prefix/lib"
    cp build/{pthreadpool,cpuinfo}-source/include/*.h "$prefix/include"
  fi
}

mirror=$(debian_mirror)
say "building XNNPACK into $prefix (once; a few minutes)"
trap 'tail -n 30 "$prefix/build.log" >&2; die "XNNPACK was not built; the whole log is $prefix/build.log"' ERR
(set -e; build) >"$prefix/build.log" 2>&1
cd "$prefix"
rm -rf work
touch done
echo "$prefix"
