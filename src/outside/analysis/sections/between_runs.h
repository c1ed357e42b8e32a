// How much of a recording's time was in no run.
#pragma once

#include "outside/trace/trace.h"

namespace opscope {

struct BetweenRuns {
  int64_t time_ns = 0;    // in which no thread was in a run
  int64_t extent_ns = 0;  // from the start of the first counted run to the end of the last
};

// Empty unless the trace is a recording with several counted runs, and none was selected.
inline std::optional<BetweenRuns> between_runs(const Trace& trace, Counting counting) {
  if (!trace.recording || trace.selected) return std::nullopt;
  BetweenRuns between;
  std::optional<int64_t> first_ns;
  int64_t counted_runs = 0;
  int64_t busy_until_ns = 0;
  int64_t gaps_ns = 0;
  for (const Run& run : trace.runs) {
    if (run.is_before_window) continue;
    if (first_ns) gaps_ns += std::max<int64_t>(run.start_ns - busy_until_ns, 0);
    busy_until_ns = std::max(busy_until_ns, run.end_ns);
    if (!run.counts(counting)) continue;
    ++counted_runs;
    first_ns = first_ns.value_or(run.start_ns);
    between = {gaps_ns, busy_until_ns - *first_ns};
  }
  return counted_runs > 1 ? std::optional(between) : std::nullopt;
}

}  // namespace opscope
