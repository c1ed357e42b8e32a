// The tables of a profile's workloads.
#pragma once

#include "outside/analysis/workloads/workload_use.h"
#include "outside/report/text/base/table.h"

namespace opscope {

// One line for each workload, in at most `limit` lines.
Table workloads_table(std::span<const WorkloadUse> workloads, size_t limit);

// Latency against the size of the input. It has no rows if the size never varies.
Table latency_by_size_table(std::span<const WorkloadUse> workloads);

}  // namespace opscope
