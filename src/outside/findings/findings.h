// Findings: what makes a model slow, how to fix it, and how much time the fix would save.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "outside/analysis/devices.h"
#include "outside/analysis/latency.h"
#include "outside/analysis/workloads/workload_use.h"

namespace opscope {

struct Finding {
  std::string id;
  std::string message;
  std::vector<std::string> evidence;
  std::string fix;
  int64_t saving_ns = 0;        // Per run. For a trace without runs, it is for the whole trace.
  std::optional<double> share;  // The saving as a share of that time. It is absent for a cost that is paid only once.
  bool measured = false;        // True if the lost time was observed, and false if it was estimated.
  std::string workload;         // The workload whose runs it is about. It is empty if the counted runs are all of one.
  std::optional<int64_t> saving_bytes;  // If it is set, the fix saves memory. There is then no `share`, and no time.
};

// Returns the findings with the largest saving of time first. If the counted runs have several `workloads`, each of the
// main ones is examined alone, and a saving ranks by what it adds up to over its workload's runs.
std::vector<Finding> findings_of(const Trace& trace, const Breakdown& breakdown, const std::optional<Latency>& latency,
                                 std::span<const DeviceUse> devices, const LaunchCounts& launches, Counting counting,
                                 std::span<const WorkloadUse> workloads = {});

}  // namespace opscope
