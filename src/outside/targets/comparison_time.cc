#include "outside/targets/comparison_time.h"

#include <algorithm>
#include <cmath>

#include "outside/measure/sampler.h"

namespace opscope {

// Time for about 60 rounds, but at least 300 ms and at most a quarter of the comparison's budget.
Budget profiling_budget(Budget budget, double round_ns, size_t examples) {
  constexpr double wanted_rounds = 60;
  const int64_t most_ns = budget.time_ns / 4 + 1;
  budget.time_ns =
      std::clamp<int64_t>(std::llround(wanted_rounds * round_ns), std::min(most_ns, 300 * millisecond_ns), most_ns);
  budget.set_time_ns = most_ns;
  if (round_ns >= slow_run_ns) {  // A quarter of the runs too, in whole cycles of the examples.
    const auto cycle = static_cast<int64_t>(examples);
    budget.runs = std::min(budget.runs, (budget.runs / 4 / cycle + (budget.runs < 4 * cycle ? 1 : 0)) * cycle);
  }
  return budget;
}

ComparisonForecast::ComparisonForecast(const ComparisonPlan& plan, std::array<const PreparedModel*, 2> models,
                                       size_t examples, const Progress& progress)
    : plan_(plan),
      models_(models),
      examples_(examples),
      forecast_("comparing", plan.rule.budget.runs != 0 ? 0 : plan.rule.budget.time_ns, progress) {}

void ComparisonForecast::after_first_runs(const std::array<WorkerCost, 2>& costs) {
  costs_ = costs;
  // A quick model's first run takes many times as long as the rest, so it cannot tell how long a number of runs takes.
  if (plan_.rule.budget.runs != 0 && costs[0].run_ns + costs[1].run_ns < slow_run_ns) return;
  expect(expected_pair_cost(costs[0], costs[1], plan_.rule), 0);
}

void ComparisonForecast::after_first_pair(const Pair& pair) {
  costs_[0].run_ns = pair.a.median_ns;
  costs_[1].run_ns = pair.b.median_ns;
  expect({static_cast<double>(pair.preparing_ns), static_cast<double>(pair.measured_ns)}, 1);
}

void ComparisonForecast::expect(const PairCost& pair, size_t pairs_done) {
  const double pair_ns = pair.preparing_ns + pair.measured_ns;
  forecast_.expect(expected_time_of_pairs(pair, plan_.rule) +
                       (time_after_pairs_ns(pair) - static_cast<double>(pairs_done) * pair_ns),
                   fmt::format("because a verdict needs at least {} pairs of processes, and each takes {}",
                               fewest_pairs_for(pair, plan_.rule), format_duration(pair_ns)));
}

double ComparisonForecast::time_after_pairs_ns(const PairCost& pair) const {
  const double start_ns = costs_[0].start_ns + costs_[1].start_ns;
  const double round_ns = costs_[0].run_ns + costs_[1].run_ns;
  const auto examples = static_cast<double>(examples_);
  const Budget profiling = profiling_budget(plan_.rule.budget, round_ns, examples_);
  double total_ns = pair.preparing_ns + expected_sampling_ns(profiling, round_ns);
  for (const size_t side : {0, 1}) {
    if (models_[side]->runtime->layers.unoptimized_settings != nullptr)
      total_ns += costs_[side].start_ns + costs_[side].run_ns;
  }
  if ((plan_.with_accuracy || plan_.error_limit) && examples_ > 1) total_ns += start_ns + examples * round_ns;
  // Pairing the tensors takes about four rounds, and their errors take two on each example. Passing the tensors to the
  // command about doubles a round's time.
  if (plan_.with_accuracy) total_ns += start_ns + (4 + 2 * examples) * 2 * round_ns;
  return total_ns;
}

}  // namespace opscope
