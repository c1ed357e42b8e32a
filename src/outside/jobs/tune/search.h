// The search behind `tune`. It turns one knob at a time, and tries each choice against the best settings so far in a
// fresh pair of processes. It repeats that until no knob moves, and then confirms the winner against the start.
#pragma once

#include <functional>

#include "outside/jobs/tune/tune.h"
#include "outside/measure/testbed.h"
#include "outside/targets/prepared_model.h"

namespace opscope {

struct SearchTask {
  const ModelOptions& start;
  const PreparedModel& prepared_start;
  TuneOptions options;
  std::function<Result<PreparedModel>(const ModelOptions&)> prepare;  // Prepares the model with other options.
  // The cores that `start` lets the search use, by cluster, the fastest first. If empty, all of the testbed's are
  // equal.
  std::vector<std::vector<int>> clusters;
};

Result<Tuning> search_settings(const SearchTask& task, Testbed& testbed, const Progress& progress);

}  // namespace opscope
