#!/usr/bin/env bash
# Packs the folder build-gpu-check/, to be copied to a machine with a GPU. It holds the command, the system libraries
# that the command needs beyond those of glibc and GCC, the GPU tests, and the benchmark of overhead on a GPU.
set -euo pipefail
source "$(dirname "$0")/common.sh"
folder=$root/build-gpu-check

rm -rf "$folder"
cmake --install "$root/build" --prefix "$folder" --strip >/dev/null
rm -r "$folder/include" "$folder/lib/cmake"
mkdir "$folder/lib/command"
ldd "$folder/bin/opscope" | awk '$2 == "=>" && $1 !~ /^lib(c|m|stdc\+\+|gcc_s)\./ { print $3 }' | xargs cp -Lt "$folder/lib/command"
find "$folder/lib" -type f \( -name '*.so*' -o -perm -u+x \) -exec strip --strip-unneeded {} +
# Only the command may find these libraries. On LD_LIBRARY_PATH they would replace those of the profiled Python too.
patchelf --set-rpath '$ORIGIN/../lib/command' "$folder/bin/opscope"
cp "$root"/tests/gpu/{run.sh,*.py} "$root/bench/gpu_overhead.py" "$folder"
say "packed $(du -sh "$folder" | cut -f1); on a machine with a GPU and PyTorch, run $folder/run.sh"
