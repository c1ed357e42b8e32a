#!/usr/bin/env bash
# Fuzzes every reader of files with libFuzzer, from the samples in tests/data. Usage: fuzz.sh [SECONDS]
set -euo pipefail
source "$(dirname "$0")/common.sh"
cd "$root"

scripts/packages.sh fuzz
cmake --log-level=WARNING --preset fuzz
cmake --build --preset fuzz -j "$(nproc)" --target fuzz-readers
mkdir -p "$cache/fuzz-corpus"
build-fuzz/tests/fuzz-readers -max_total_time="${1:-180}" -timeout=10 -max_len=65536 -artifact_prefix=build-fuzz/ \
  -verbosity=0 -print_final_stats=1 "$cache/fuzz-corpus" tests/data
