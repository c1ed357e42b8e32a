// Everything that `run`, `record` and `report` say about a trace.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outside/analysis/blocks/blocks.h"
#include "outside/analysis/breakdown.h"
#include "outside/analysis/devices.h"
#include "outside/analysis/generation/generation.h"
#include "outside/analysis/models.h"
#include "outside/analysis/sections/between_runs.h"
#include "outside/analysis/sections/clusters.h"
#include "outside/analysis/sections/conditions.h"
#include "outside/analysis/sections/liveness.h"
#include "outside/analysis/sections/ranks.h"
#include "outside/analysis/sections/resident.h"
#include "outside/analysis/sections/slowest.h"
#include "outside/analysis/workloads/selection.h"
#include "outside/analysis/workloads/workload_use.h"
#include "outside/findings/findings.h"

namespace opscope {

struct Profile {
  Source source;
  std::optional<Measurement> measurement;
  std::optional<Recording> recording;
  std::vector<std::string> runtimes;  // the runtimes and device back ends that were watched
  std::optional<Machine> machine;
  std::optional<Selection> selection;  // only with --workload or --run
  std::optional<Lifetime> lifetime;    // If it is set, `latency` and `models` cover all of it, and the rest its window.
  std::optional<Latency> latency;
  std::vector<ModelRuns> models;
  Breakdown breakdown;
  std::vector<Block> blocks;
  std::vector<WorkloadUse> workloads;
  std::optional<Generation> generation;
  std::vector<DeviceUse> devices;
  std::vector<RankUse> ranks;
  std::optional<MetricValues> gpu_metrics;
  std::optional<TensorMemory> tensors;
  std::optional<RunConditions> conditions;
  std::optional<std::vector<SlowRun>> slowest;  // only with --slowest
  std::vector<ClusterRuns> cluster_runs;
  std::optional<BetweenRuns> between_runs;
  std::optional<ResidentUse> resident;
  std::vector<Finding> findings;
  Warnings warnings;
};

// `slowest` is how many of the slowest runs to explain.
Profile summarise(const Trace& trace, Counting counting, size_t slowest = 0);

}  // namespace opscope
