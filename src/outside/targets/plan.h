// What to measure. A plan holds only what the user asked for, and nothing found on a machine, so it can be encoded
// and measured on another one.
#pragma once

#include <string>
#include <vector>

#include "outside/measure/budget.h"
#include "outside/measure/devices.h"
#include "outside/measure/fresh_pairs.h"
#include "outside/measure/model_options.h"

namespace opscope {

struct RunPlan {
  ModelOptions model;
  Budget budget{.time_ns = 2 * second_ns};
  std::vector<std::string> counters;
  GpuOptions gpu;
  bool samples_code = false;
  bool logs_allocations = false;

  void fields(auto& field) {
    field(1, model), field(2, budget), field(3, counters), field(4, gpu), field(5, samples_code),
        field(6, logs_allocations);
  }
};

struct ComparisonPlan {
  ModelOptions a;
  ModelOptions b;
  ComparisonRule rule;
  bool with_accuracy = false;
  std::optional<double> error_limit;  // what --fail-if-error allows

  void fields(auto& field) { field(1, a), field(2, b), field(3, rule), field(4, with_accuracy), field(5, error_limit); }
};

}  // namespace opscope
