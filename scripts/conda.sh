#!/usr/bin/env bash
# Installs a pinned conda-forge package into the cache and prints its prefix. It needs micromamba.
# Usage: conda.sh NAME, where NAME is one of the cases below
set -euo pipefail
source "$(dirname "$0")/common.sh"

platform=linux-64
case "$1" in
glibc2.28) package=sysroot_linux-64=2.28=he3f20f0_9 sha256=e2c4c08188bc543756ce2cf596b9547a241398b0ddce1cef77aa93847f22a97e ;;
glibc2.28-aarch64) package=sysroot_linux-aarch64=2.28=h585391f_9 sha256=1bd2db6b2e451247bab103e4a0128cf6c7595dd72cb26d70f7fadd9edd1d1bc3 ;;
libstdcxx-aarch64) package=libstdcxx=15.2.0=hef695bb_18 sha256=31fdb9ffafad106a213192d8319b9f810e05abca9c5436b60e507afb35a6bc40
  platform=linux-aarch64 ;;
libgcc7) package=libgcc-ng=7.5.0=h2828fa1_20 sha256=df247e40b32a113cfaf20c352e1cf58ac24b5e34174e64f6c569784eb032ab44 ;;
libstdcxx7) package=libstdcxx-ng=7.5.0=h6de172a_20 sha256=dd55cecc089a9e3901f9ad8c9ef968ca95c7fdb045694e1e296ccc5087d94d96 ;;
llama) package=llama.cpp=9222=cpu_mkl_h261e0c4_0 sha256=4d5b097a4996dc407c01f4ff3351a88e0763b392f8547f2b7fa16a18b049be2c ;;
onednn) package=onednn=3.13.4=omp_h64ed1e9_0 sha256=9fd0ca36c2983d40bc07b14eecfaca6f9fafdf078f0ef5c45f6491d2cf1140d7 ;;
onnxruntime) package=onnxruntime-cpp=1.24.2=hc421db2_0_cpu sha256=b7bfb985994f2fd5efec3e513e07f4ee54b5b452db93f9e3c377fbffc4a1561c ;;
python3.10) package=python=3.10.22=h267e890_0_cpython sha256=819fa140a71ab005c448bf164eb182f91610b50f0bffca5b0b94cb6773c5e2f4 ;;
python3.12) package=python=3.12.15=h5f976f7_2_cpython sha256=f8a38c33f627c68e35d02cc5a11eff25eadb853791ac40bf9cc569315d25bc54 ;;
python3.13) package=python=3.13.16=hf47f18c_102_cp313 sha256=38d9b47548304992a6bcdc9bc5472730a77178047ecee142381acf626984c5d2 ;;
pytorch) package=pytorch=2.4.1=cpu_mkl_py311_h217b6e6_106 sha256=94b07462a22abe78d190889f2fc29358b45449245fdf28cb9400127b12472dce ;;
tracy) package=tracy-profiler-client=0.13.1=hb700be7_0 sha256=161f777dcf60dc29e9aa63ab40eab488e3c49dca61413878e3c84214a6de6995 ;;
*) die "scripts/conda.sh pins no package named $1" ;;
esac

[ "$(uname -m)" = x86_64 ] || { say "$package is left out: it is pinned for x86-64 only"; exit 1; }
prefix=$cache/conda-${package//=/-}
lock conda
if [ ! -f "$prefix/done" ]; then
  command -v micromamba >/dev/null || { say "$package is left out: it needs micromamba"; exit 1; }
  say "installing $package from conda-forge into $cache"
  rm -rf "$prefix"
  micromamba create -q -y -r "$cache/conda" -p "$prefix" --platform $platform --override-channels -c conda-forge "$package" >&2
  grep -qs "$sha256" "$prefix/conda-meta/${package//=/-}.json" || die "$package does not have the pinned SHA-256"
  touch "$prefix/done"
fi
echo "$prefix"
