#!/usr/bin/env bash
# Manages .venv, which holds the real runtimes and the linters. Every package is pinned, and checked by its hash.
#   python.sh                      make or update .venv
#   python.sh --package            build opscope's wheel into dist/ with .venv's tools, and install it in .venv
#   python.sh --wheel              build that wheel without .venv
#   python.sh --aarch64            cross-build the wheel for AArch64, and unpack it in the cache for `--on`
#   python.sh --lock               rewrite requirements.txt and keras.txt from their .in files
#   python.sh --keras              make the environment that keras.txt pins, in the cache, and print its folder
#   python.sh --release NAME==1.2  unpack a release that other-releases.txt pins, and print its folder
#   python.sh --aarch64-runtime NAME   unpack the AArch64 wheel of a package that requirements.txt pins, likewise
set -euo pipefail
source "$(dirname "$0")/common.sh"
lock python

# uv links packages from the cache, so a second checkout does not copy torch's gigabytes again.
uv=$cache/uv-$(sha256sum <"$root/scripts/uv.txt" | cut -c1-12)/bin/uv
if [ ! -x "$uv" ]; then
  say "installing uv into $cache"
  python3 -m venv "${uv%/bin/uv}"
  "${uv%/uv}/pip" install -q --require-hashes -r "$root/scripts/uv.txt"
fi
export UV_CACHE_DIR=$cache/wheels UV_PYTHON_DOWNLOADS=never

case "${1:-}" in
--lock)
  cd "$root/scripts"
  for name in requirements keras; do
    # Without its telemetry package, OpenVINO sends nothing.
    "$uv" pip compile -q --generate-hashes --no-header --no-annotate --python-version 3.11 \
      --no-emit-package openvino-telemetry "$name.in" -o "$name.txt"
  done
  ;;
--keras)
  target=$cache/keras-$(sha256sum <"$root/scripts/keras.txt" | cut -c1-12)
  if [ ! -f "$target/done" ]; then
    say "installing TensorFlow and Keras into $target"
    "$uv" venv -q --allow-existing --python python3 "$target"
    "$uv" pip install -q --python "$target" --require-hashes -r "$root/scripts/keras.txt"
    touch "$target/done"
  fi
  echo "$target"
  ;;
--package)
  unlock
  rm -f "$root"/dist/opscope-*_"$(uname -m)".whl
  "$uv" build --wheel --python "$root/.venv" --no-build-isolation "$root"
  "$uv" pip install -q --python "$root/.venv" --no-deps --no-cache --reinstall "$root"/dist/opscope-*_"$(uname -m)".whl
  ;;
--aarch64)
  # The tools have a folder that lasts. In a temporary one, nanobind would be compiled again for each wheel.
  pins=$(grep -oE '^(nanobind|scikit-build-core|packaging|pathspec)==[^ ]*' "$root/scripts/requirements.txt")
  tools=$cache/wheel-tools-$(sha256sum <<<"$pins" | cut -c1-12)
  if [ ! -f "$tools/done" ]; then
    "$uv" venv -q --allow-existing --python python3 "$tools"
    "$uv" pip install -q --python "$tools" --require-hashes -c "$root/scripts/requirements.txt" -r - <<<"$pins"
    touch "$tools/done"
  fi
  unlock
  version=$(basename "$("$root/scripts/sysroot.sh")"/usr/include/python3.* | tr -dc 0-9)
  rm -f "$root"/dist/opscope-*_aarch64.whl
  CXX=aarch64-linux-gnu-g++ SETUPTOOLS_EXT_SUFFIX=.cpython-$version-aarch64-linux-gnu.so \
    "$uv" build --wheel --python "$tools" --no-build-isolation -C build-dir=build-wheel-aarch64 \
    -C cmake.toolchain-file="$root/cmake/Aarch64.cmake" -C wheel.tags="cp$version-cp$version-linux_aarch64" "$root"
  # The runtimes' wheels are unpacked in the same folder, so only this package is replaced.
  lock targets
  kits=$cache/targets/aarch64
  rm -rf "$kits.new"
  "$uv" pip install -q --python "$tools" --python-version "3.${version#3}" --python-platform aarch64-unknown-linux-gnu \
    --no-deps --no-cache --target "$kits.new" "$root"/dist/opscope-*_aarch64.whl
  mkdir -p "$kits"
  rm -rf "$kits"/opscope "$kits"/opscope-*.dist-info
  mv "$kits.new"/opscope "$kits.new"/opscope-*.dist-info "$kits"
  rm -rf "$kits.new"
  say "the AArch64 kit is in $kits/opscope"
  ;;
--wheel)
  unlock
  "$uv" build --wheel --python python3 --build-constraints "$root/scripts/requirements.txt" --require-hashes "$root"
  ;;
--aarch64-runtime)
  pin=$(grep -o "^$2==[^ ]*" "$root/scripts/requirements.txt") || die "scripts/requirements.txt does not pin $2"
  target=$cache/aarch64-${pin/==/-}
  if [ ! -f "$target/done" ]; then
    "$uv" pip install -q --python python3 --python-version 3.11 --python-platform aarch64-manylinux_2_36 --no-deps \
      --only-binary :all: --require-hashes -c "$root/scripts/requirements.txt" --target "$target" "$pin"
    touch "$target/done"
  fi
  echo "$target"
  ;;
--release)
  target=$cache/${2/==/-}
  pin=$(grep "^$2 " "$root/scripts/other-releases.txt") || die "scripts/other-releases.txt does not pin $2"
  if [ ! -f "$target/done" ]; then
    "$uv" pip install -q --python "$root/.venv" --no-deps --require-hashes --target "$target" -r - <<<"$pin"
    touch "$target/done"
  fi
  echo "$target"
  ;;
*)
  cmp -s "$root/scripts/requirements.txt" "$root/.venv/requirements.txt" && exit
  say "installing the Python packages of scripts/requirements.txt into .venv (about 6 GB, cached in $cache)"
  "$uv" venv -q --seed --allow-existing --python python3 "$root/.venv"
  "$uv" pip install -q --python "$root/.venv" --no-deps --require-hashes -r "$root/scripts/requirements.txt"
  cp "$root/scripts/requirements.txt" "$root/.venv/"
  ;;
esac
