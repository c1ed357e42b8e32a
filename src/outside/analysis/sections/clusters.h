// Which kind of core a recorded program's runs were on. opscope does not pin such a program.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

struct ClusterRuns {
  Cluster cluster;
  int64_t runs = 0;  // those whose calling thread was on this cluster when they ended
};

// The clusters that had any run after the warm-up, the fastest first. Empty unless the trace is a recording on a
// machine with unequal cores.
std::vector<ClusterRuns> runs_by_cluster(const Trace& trace);

// The cluster that had nearly all the runs, if one did.
std::optional<Cluster> main_cluster(std::span<const ClusterRuns> all);

}  // namespace opscope
