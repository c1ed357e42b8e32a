// Statistics of how long a run takes.
#pragma once

#include <optional>
#include <span>

#include "outside/trace/trace.h"

namespace opscope {

// Describes runs that were started at a fixed rate (--rate). A run's latency is then measured from when it was due.
struct Pacing {
  int64_t period_ns = 0;
  int64_t service_ns = 0;  // the median duration of a run, without its wait to start
  int64_t longest_wait_ns = 0;

  void fields(auto& field) { field(1, period_ns), field(2, service_ns), field(3, longest_wait_ns); }
};

struct Latency {
  int64_t runs = 0;
  bool profiled = false;             // whether the figures come from profiled runs, and so include the overhead
  std::optional<int64_t> median_ns;  // absent if another tool stated only a mean
  int64_t mean_ns = 0;
  int64_t min_ns = 0;
  int64_t max_ns = 0;
  std::optional<int64_t> p90_ns;  // needs at least 10 runs
  std::optional<int64_t> p99_ns;  // needs at least 100 runs
  std::optional<int64_t> first_ns;
  std::optional<int64_t> load_ns;
  std::optional<int64_t> cpu_ns;  // the mean CPU time of a run, summed over all threads
  std::optional<Pacing> pacing;

  void fields(auto& field) {
    field(1, runs), field(2, profiled), field(3, median_ns), field(4, mean_ns), field(5, min_ns), field(6, max_ns);
    field(7, p90_ns), field(8, p99_ns), field(9, first_ns), field(10, load_ns), field(11, cpu_ns), field(12, pacing);
  }
};

// Some of a trace's runs, as indices into Trace::runs, in ascending order.
using RunIndices = std::vector<uint32_t>;

RunIndices indices_of_all_runs(const Trace& trace);

// Uses the trace's unprofiled runs if it has any, or else its profiled runs, or else what the profile states.
std::optional<Latency> latency_of(const Trace& trace, Counting counting);

// The same for some of the trace's runs and samples, which are sorted by start time.
std::optional<Latency> latency_of(const Trace& trace, const RunIndices& runs, std::span<const RunSample> samples,
                                  Counting counting);

// The samples of every mode that belong to the selected workload. There are none under --run, which means one profiled
// run.
std::vector<RunSample> selected_samples(const Trace& trace, Counting counting);

// Empty if no run succeeded.
std::optional<Latency> latency_of(const LifetimeRuns& life);

// Uses only the unprofiled samples.
std::optional<Latency> latency_of_samples(std::span<const RunSample> samples);

// Uses only profiled runs.
std::optional<Latency> latency_of_runs(const Trace& trace, const RunIndices& runs, Counting counting);

}  // namespace opscope
