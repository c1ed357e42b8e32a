#!/usr/bin/env bash
# Runs the GPU tests and the benchmark of overhead with the python3 on PATH, which must have PyTorch.
# Usage: run.sh [FOLDER [PART...]]. It adds to FOLDER/log.txt, and packs traces there. FOLDER is results/ by default.
# A part is `overhead`, or the NAME of a file test_NAME_gpu.py. A part that fails does not stop the others.
set -uo pipefail
results=$(realpath -m "${1:-$(dirname "$0")/results}")
cd "$(dirname "$0")" && mkdir -p "$results" || exit
parts=("${@:2}")
[ ${#parts[@]} -gt 0 ] || parts=(tracing overhead counters onnxruntime opencl compiled compare)
CAPTURES=$(mktemp -d)
trap 'rm -r "$CAPTURES"' EXIT
export OPSCOPE=$PWD/bin/opscope CAPTURES PYTHONUNBUFFERED=1

{
  nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
  python3 -m pip list 2>/dev/null | grep -iE '^(torch|onnxruntime(-gpu)?|nvidia-cuda-cupti.*) '
  "$OPSCOPE" doctor
  # Without a GPU every test would be skipped, and so pass.
  python3 -c 'import on_gpu, sys; sys.exit(on_gpu.cuda_backend()["problem"] or 0)' || exit
  failed=()
  for part in "${parts[@]}"; do
    echo "== $part, after $SECONDS s"
    if [ "$part" = overhead ]; then
      timeout 300 python3 gpu_overhead.py "$OPSCOPE" || failed+=("$part")
    else
      python3 -m unittest -v "test_${part}_gpu" || failed+=("$part")
    fi
    tar -czf "$results/$part.tar.gz" -C "$CAPTURES" . && find "$CAPTURES" -mindepth 1 -delete
  done
  echo "== skipped:" && grep -o "\.\.\. skipped .*" "$results/log.txt" | sort -u
  echo "== failed, after $SECONDS s: ${failed[*]:-none}"
  [ ${#failed[@]} = 0 ]
} 2>&1 | tee -a "$results/log.txt"
