#!/usr/bin/env bash
# Manages .venv, which holds the real runtimes and the linters. Every package is pinned, and checked by its hash.
#   python.sh                      make or update .venv
#   python.sh --package            build opscope's wheel into dist/, and install it in .venv
#   python.sh --wheel              only build that wheel
#   python.sh --aarch64            cross-build the wheel for AArch64, and unpack it in the cache for `--on`
#   python.sh --lock               rewrite each .txt file of pins from its .in file
#   python.sh --keras              make the environment that keras.txt pins, in the cache, and print its folder
#   python.sh --packages-for 3.10  unpack the packages that python3.10.txt pins, likewise; or those of 3.13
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

# Builds the wheel of one architecture into dist/. The build tags it only as "linux". auditwheel then gives it the
# oldest manylinux tag that its binaries meet, and changes none of them. Usage: build_wheel ARCHITECTURE UV_OPTIONS...
build_wheel() {
  local pins
  pins=$(grep -oE '^(auditwheel|scikit-build-core|packaging|pathspec|pyelftools)==[^ ]*' "$root/scripts/requirements.txt")
  tools=$cache/wheel-tools-$(sha256sum <<<"$pins" | cut -c1-12)
  if [ ! -f "$tools/done" ]; then
    "$uv" venv -q --allow-existing --python python3 "$tools"
    "$uv" pip install -q --python "$tools" --require-hashes -c "$root/scripts/requirements.txt" -r - <<<"$pins"
    touch "$tools/done"
  fi
  unlock
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  OPSCOPE_MANYLINUX=ON "$uv" build --wheel --python "$tools" --no-build-isolation --out-dir "$scratch" \
    -C wheel.tags="py3-none-linux_$1" "${@:2}" "$root"
  rm -f "$root"/dist/opscope-*_"$1".whl
  "$tools/bin/auditwheel" repair --patcher none --wheel-dir "$root/dist" "$scratch"/*.whl
}

case "${1:-}" in
--lock)
  cd "$root/scripts"
  for name in requirements keras; do
    # Without its telemetry package, OpenVINO sends nothing.
    "$uv" pip compile -q --generate-hashes --no-header --no-annotate --python-version 3.11 \
      --no-emit-package openvino-telemetry "$name.in" -o "$name.txt"
  done
  for version in 3.10 3.13; do
    "$uv" pip compile -q --generate-hashes --no-header --no-annotate --python-version $version \
      python$version.in -o python$version.txt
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
  build_wheel "$(uname -m)"
  "$uv" pip install -q --python "$root/.venv" --no-deps --no-cache --reinstall "$root"/dist/opscope-*_"$(uname -m)".whl
  ;;
--aarch64)
  CXX=aarch64-linux-gnu-g++ build_wheel aarch64 -C build-dir=build-wheel-aarch64 \
    -C cmake.toolchain-file="$root/cmake/Aarch64.cmake"
  # The runtimes' wheels are unpacked in the same folder, so only this package is replaced.
  lock targets
  kits=$cache/targets/aarch64
  rm -rf "$kits.new"
  "$uv" pip install -q --python "$tools" --python-platform aarch64-manylinux_2_40 \
    --no-deps --no-cache --target "$kits.new" "$root"/dist/opscope-*_aarch64.whl
  tar -xf "$kits.new/opscope/lib/system.tar" -C "$kits.new/opscope/lib"
  mkdir -p "$kits"
  rm -rf "$kits"/opscope "$kits"/opscope-*.dist-info
  mv "$kits.new"/opscope "$kits.new"/opscope-*.dist-info "$kits"
  rm -rf "$kits.new"
  say "the AArch64 kit is in $kits/opscope"
  ;;
--wheel)
  build_wheel "$(uname -m)"
  ;;
--packages-for)
  target=$cache/python$2-packages-$(sha256sum <"$root/scripts/python$2.txt" | cut -c1-12)
  if [ ! -f "$target/done" ]; then
    "$uv" pip install -q --python python3 --python-version "$2" --only-binary :all: --require-hashes \
      --target "$target" -r "$root/scripts/python$2.txt"
    touch "$target/done"
  fi
  echo "$target"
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
