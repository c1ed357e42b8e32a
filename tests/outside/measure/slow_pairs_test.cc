// Comparisons of models that are slow to run or to load, on simulated timings: what they cost, and how often they err.

#include "outside/measure/fresh_pairs.h"
#include "outside/measure/simulated_machine.h"
#include "support/testing.h"

namespace opscope {
namespace {

constexpr double slow_model_ns = 9e8;
const ComparisonRule for_one_second{.budget = {second_ns}};

Comparison compare_times(SimulatedMachine& machine, SimulatedModel a, double factor, const ComparisonRule& rule) {
  machine.models = {{"a", a}, {"b", a}};
  machine.models["b"].run_ns *= factor;
  return must(compare_fresh_pairs({spec_for("a")}, {spec_for("b")}, rule, {}, machine));
}

TEST(SlowPairs, AClearDifferenceTakesSixPairsOfOneWarmUpAndOneTimedRunASide) {
  for (const ComparisonRule& rule : {for_one_second, ComparisonRule()}) {
    SimulatedMachine machine;
    machine.process_bias = 0.01;
    EXPECT_EQ(compare_times(machine, {.run_ns = slow_model_ns}, 1.5, rule).verdict, Verdict::slower);
    EXPECT_EQ(machine.started.size(), 12U);
    EXPECT_EQ(machine.runs, 24);
  }
}

TEST(SlowPairs, AQuickModelThatLoadsSlowlyIsLoadedSixTimesASide) {
  SimulatedMachine machine;
  machine.process_bias = 0.01;
  EXPECT_EQ(compare_times(machine, {.run_ns = 2e7, .load_ns = 2 * second_ns}, 0.5, {}).verdict, Verdict::faster);
  EXPECT_EQ(machine.started.size(), 12U);
}

TEST(SlowPairs, QuickModelsAndBudgetsOfRunsKeepTheirEightPairs) {
  SimulatedMachine machine;
  EXPECT_EQ(compare_times(machine, {.run_ns = 2e7}, 2, {.budget = {1}}).pairs.size(), 8U);
  EXPECT_EQ(compare_times(machine, {.run_ns = slow_model_ns}, 2, {.budget = {.runs = 8}}).pairs.size(), 8U);
}

TEST(SlowPairs, ASlowFirstRunIsNeverTimed) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = slow_model_ns}}, {"b", {.run_ns = slow_model_ns, .first_runs = {1.05}}}};
  EXPECT_EQ(must(compare_fresh_pairs({spec_for("a")}, {spec_for("b")}, for_one_second, {}, machine)).verdict,
            Verdict::same);
}

TEST(SlowPairs, SixPairsThatDisagreeEndTheComparisonOnlyWhenTheTimeIsUp) {
  const std::array mixed = {-0.03, 0.02, 0.01, -0.01, 0.04, 0.0};
  EXPECT_FALSE(judge_few_pairs(mixed, {}, false));
  EXPECT_EQ(judge_few_pairs(mixed, {}, true).value().verdict, Verdict::unsure);
}

TEST(SlowPairs, SixPairsThatBarelyAgreeGiveNoVerdictAndPassNoGate) {
  const std::array barely = {0.002, 0.02, 0.01, 0.03, 0.04, 0.01};
  EXPECT_FALSE(judge_few_pairs(barely, {}, true));
  const std::array clearly = {0.20, 0.22, 0.21, 0.23, 0.24, 0.21};
  EXPECT_TRUE(judge_few_pairs(clearly, {.gate = 0.05}, false));
  for (const double gate : {0.22, 0.25, 0.275}) EXPECT_FALSE(judge_few_pairs(clearly, {.gate = gate}, false)) << gate;
}

struct ErrorRates {
  double false_alarms = 0;
  double misses = 0;  // of the true ratio, by the interval
};

ErrorRates error_rates(double factor, double noise, const ComparisonRule& rule) {
  constexpr int trials = 1000;
  ErrorRates rates;
  for (uint32_t seed = 1; seed <= trials; ++seed) {
    SimulatedMachine machine(seed);
    machine.run_noise = machine.process_bias = noise;
    machine.stall_chance = 0.001;
    const Comparison found = compare_times(machine, {.run_ns = slow_model_ns}, factor, rule);
    if (found.verdict == Verdict::faster || found.verdict == Verdict::slower) rates.false_alarms += 1.0 / trials;
    if (found.ratio.low > factor || found.ratio.high < factor) rates.misses += 1.0 / trials;
  }
  return rates;
}

TEST(SlowPairs, EqualSidesAreRarelyCalledDifferentAtAnyNoise) {
  for (const double noise : {0.002, 0.01, 0.1}) {
    EXPECT_LT(error_rates(1, noise, for_one_second).false_alarms, 0.02) << noise;
    EXPECT_LT(error_rates(1, noise, {}).false_alarms, 0.03) << noise;
  }
}

TEST(SlowPairs, TheIntervalHoldsTheTrueRatioWhereverMeasuringStops) {
  for (const double factor : {1.0, 1.01, 1.03, 1.06, 1.5}) {
    for (const ComparisonRule& rule : {for_one_second, ComparisonRule()})
      EXPECT_LT(error_rates(factor, 0.01, rule).misses, 0.05) << factor;
  }
}

TEST(SlowPairs, TheExpectedTimeRangesFromAClearVerdictToAnUnsureOne) {
  for (const SimulatedModel& model :
       {SimulatedModel{.run_ns = slow_model_ns}, {.run_ns = 2e8}, {.run_ns = 2e7, .load_ns = 2 * second_ns}}) {
    for (const ComparisonRule& rule : {for_one_second, ComparisonRule(), {.budget = {.runs = 16}}}) {
      const WorkerCost worker{static_cast<double>(model.load_ns), model.run_ns};
      const TimeRange expected = expected_time_of_pairs(expected_pair_cost(worker, worker, rule), rule);
      SimulatedMachine quiet;
      compare_times(quiet, model, 1, rule);
      EXPECT_NEAR(expected.least_ns / static_cast<double>(quiet.now_ns()), 1, 0.02);
      SimulatedMachine machine;
      ComparisonRule never_sure = rule;
      never_sure.stop_when_sure = false;
      compare_times(machine, model, 1, never_sure);
      EXPECT_NEAR(expected.most_ns / static_cast<double>(machine.now_ns()), 1, 0.15);
    }
  }
}

}  // namespace
}  // namespace opscope
