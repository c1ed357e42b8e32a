// How long the steps of a comparison may take, and how long the whole is expected to.
#pragma once

#include <array>

#include "outside/measure/forecast.h"
#include "outside/targets/plan.h"
#include "outside/targets/prepared_model.h"

namespace opscope {

// The budget of the pair that is profiled for the layers. `round_ns` is the time of one run of each side.
Budget profiling_budget(Budget budget, double round_ns, size_t examples);

// Announces the expected time from the sides' first runs, and corrects it when the first pair has been measured.
class ComparisonForecast {
 public:
  ComparisonForecast(const ComparisonPlan& plan, std::array<const PreparedModel*, 2> models, size_t examples,
                     const Progress& progress);

  void after_first_runs(const std::array<WorkerCost, 2>& costs);
  void after_first_pair(const Pair& pair);

 private:
  void expect(const PairCost& pair, size_t pairs_done);
  double time_after_pairs_ns(const PairCost& pair) const;

  const ComparisonPlan& plan_;
  std::array<const PreparedModel*, 2> models_;
  size_t examples_;
  Forecast forecast_;
  std::array<WorkerCost, 2> costs_;
};

}  // namespace opscope
