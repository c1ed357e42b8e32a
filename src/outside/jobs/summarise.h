// Everything that `run` and `report` say about a trace.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outside/analysis/breakdown.h"
#include "outside/analysis/latency.h"
#include "outside/analysis/liveness.h"

namespace opscope {

struct Profile {
  Source source;
  std::optional<Measurement> measurement;
  std::optional<Machine> machine;
  std::optional<Latency> latency;
  Breakdown breakdown;
  std::optional<TensorMemory> tensors;
  std::vector<std::string> warnings;
};

Profile summarise(const Trace& trace, bool all_runs);

}  // namespace opscope
