#include "outside/analysis/sections/clusters.h"

#include <algorithm>
#include <map>

namespace opscope {

std::vector<ClusterRuns> runs_by_cluster(const Trace& trace) {
  if (!trace.recording || !trace.machine || trace.machine->clusters.size() < 2) return {};
  std::map<int, int64_t> runs_by_core;
  for (const Run& run : trace.runs) {
    if (const auto usage = run.usage.get(); !run.warm_up && usage && usage->core) ++runs_by_core[*usage->core];
  }
  std::vector<ClusterRuns> all;
  for (const Cluster& cluster : trace.machine->clusters) {
    int64_t runs = 0;
    for (const int core : cluster.cores) runs += runs_by_core[core];
    if (runs > 0) all.push_back({cluster, runs});
  }
  return all;
}

// A program often starts on a little core, and the scheduler takes a few runs to move it.
std::optional<Cluster> main_cluster(std::span<const ClusterRuns> all) {
  constexpr double least_share = 0.95;
  double total = 0;
  for (const ClusterRuns& part : all) total += static_cast<double>(part.runs);
  for (const ClusterRuns& part : all) {
    if (static_cast<double>(part.runs) >= least_share * total) return part.cluster;
  }
  return std::nullopt;
}

}  // namespace opscope
