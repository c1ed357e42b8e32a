// The latency and the work of each workload.
#pragma once

#include "outside/analysis/breakdown.h"
#include "outside/analysis/latency.h"

namespace opscope {

// The runs of a workload whose inputs had about one size.
struct SizeLatency {
  int64_t min_size = 0;
  int64_t max_size = 0;
  int64_t runs = 0;  // the runs that were timed, as in Latency::runs
  int64_t median_ns = 0;
};

struct WorkloadUse {
  uint32_t index = 0;  // in Trace::workloads
  std::string name;
  std::string model;  // empty if the trace does not name it
  std::string_view phase;
  int64_t runs = 0;  // its counted runs
  int64_t profiled_ns = 0;
  std::optional<Latency> latency;
  std::optional<int64_t> macs_per_run;  // absent if any part of the count is unknown
  std::optional<int64_t> known_macs_per_run;
  std::string size_unit;             // empty if the sizes are unknown
  std::vector<SizeLatency> by_size;  // the smallest first
};

// Lists the workloads that have counted runs. `whole` is the breakdown of those runs.
std::vector<WorkloadUse> workload_use(const Trace& trace, const Breakdown& whole, Counting counting);

// At most `most` of the workloads, the one with the most time first.
std::vector<const WorkloadUse*> longest_workloads(std::span<const WorkloadUse> workloads, size_t most);

}  // namespace opscope
