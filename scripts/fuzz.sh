#!/usr/bin/env bash
# Fuzzes the readers of outside data with libFuzzer under the sanitizers, starting from the samples in tests/data.
# Usage: [JOBS=N] fuzz.sh [SECONDS [TARGET...]]
# By default every target runs for 300 seconds, as many at once as there are cores. Logs and failing inputs go to
# build-fuzz/runs/TARGET. The inputs that the fuzzer finds are kept in the cache for the next run.
set -euo pipefail
source "$(dirname "$0")/common.sh"
cd "$root"

seconds=${1:-300}
jobs=${JOBS:-$(nproc)}
[[ $seconds =~ ^[1-9][0-9]*$ && $jobs =~ ^[1-9][0-9]*$ ]] || die "usage: [JOBS=N] fuzz.sh [SECONDS [TARGET...]]"
fuzzer=build-fuzz/tests/fuzz-readers

scripts/packages.sh fuzz
cmake --log-level=WARNING --preset fuzz
cmake --build --preset fuzz -j "$(nproc)" --target fuzz-readers

known=$(env -u FUZZ_TARGET $fuzzer | xargs)
read -ra targets <<<"${*:2}"
((${#targets[@]})) || read -ra targets <<<"$known"
for target in "${targets[@]}"; do
  [[ " $known " == *" $target "* ]] || die "no target $target; there are: $known"
done

# With its default quarantine of 256 MB, ASan keeps touching new pages. Deep stacks make each allocation slow; to see
# them, run the fuzzer on a failing input by hand.
options=quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1:malloc_context_size=4:allow_addr2line=1
export ASAN_OPTIONS=$options${ASAN_OPTIONS:+:$ASAN_OPTIONS}

# Every seed is kept, because the stages in which it differs from the others may run only for its mutations. Inputs that
# run fast are mutated more often.
fuzz() {
  export FUZZ_TARGET=$1
  local run=build-fuzz/runs/$1 corpus=$cache/fuzz-corpora/$1 status=0 verdict=clean began=$SECONDS
  rm -rf "$run/seeds"
  mkdir -p "$run/seeds" "$corpus"
  {
    FUZZ_SAMPLES=tests/data FUZZ_SEEDS=$run/seeds $fuzzer &&
      $fuzzer -max_total_time="$seconds" -timeout=10 -max_len=65536 -artifact_prefix="$run/" -print_final_stats=1 \
        -keep_seed=1 -entropic_scale_per_exec_time=1 -print_funcs=0 "$corpus" "$run/seeds"
  } >"$run/log" 2>&1 || status=1
  ((status == 0)) || verdict="FAILED: see $run/log"
  awk -v target="$1" -v seconds=$((SECONDS - began)) -v verdict="$verdict" '
    /^stat::number_of_executed_units/ { count = $2 }
    /^stat::average_exec_per_sec/ { rate = $2 }
    END { printf "%-16s %5d s %11d executions %7d a second   %s\n", target, seconds, count, rate, verdict }' "$run/log"
  return $status
}

export -f fuzz
export fuzzer seconds cache
printf '%s\n' "${targets[@]}" | xargs -P "$jobs" -n 1 bash -c 'fuzz "$1"' fuzz || die "a target failed"
