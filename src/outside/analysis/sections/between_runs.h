// How much of a recording's time was in no run, and how many runs it made in a second.
#pragma once

#include <queue>

#include "outside/trace/trace.h"

namespace opscope {

struct BetweenRuns {
  int64_t time_ns = 0;    // in which no thread was in a run
  int64_t extent_ns = 0;  // from the start of the first counted run to the end of the last
  int64_t runs = 0;       // the counted ones
  int64_t most_at_once = 0;

  std::optional<double> runs_per_second() const {
    return extent_ns > 0 ? std::optional(1e9 * static_cast<double>(runs) / static_cast<double>(extent_ns))
                         : std::nullopt;
  }
};

// Empty unless the trace is a recording with several counted runs, and none was selected.
inline std::optional<BetweenRuns> between_runs(const Trace& trace, Counting counting) {
  if (!trace.recording || trace.selected) return std::nullopt;
  BetweenRuns between;
  std::optional<int64_t> first_ns;
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ends_ns;  // of the counted runs in progress
  int64_t busy_until_ns = 0;
  int64_t gaps_ns = 0;
  for (const Run& run : trace.runs) {
    if (run.is_before_window) continue;
    if (first_ns) gaps_ns += std::max<int64_t>(run.start_ns - busy_until_ns, 0);
    busy_until_ns = std::max(busy_until_ns, run.end_ns);
    if (!run.counts(counting)) continue;
    while (!ends_ns.empty() && ends_ns.top() <= run.start_ns) ends_ns.pop();
    ends_ns.push(run.end_ns);
    first_ns = first_ns.value_or(run.start_ns);
    between = {gaps_ns, busy_until_ns - *first_ns, between.runs + 1,
               std::max(between.most_at_once, std::ssize(ends_ns))};
  }
  return between.runs > 1 ? std::optional(between) : std::nullopt;
}

}  // namespace opscope
