// Comparisons over fresh pairs of workers, on simulated timings.

#include "outside/measure/fresh_pairs.h"

#include "common/base/wire.h"
#include "outside/measure/simulated_machine.h"
#include "support/testing.h"

namespace opscope {
namespace {

const Contender side_a{spec_for("a")};
const Contender side_b{spec_for("b")};

Comparison compare_on(SimulatedMachine& machine, const ComparisonRule& rule = {}) {
  return must(compare_fresh_pairs(side_a, side_b, rule, {}, machine));
}

int64_t measured_ns_of(const Comparison& comparison) {
  int64_t sum_ns = 0;
  for (const Pair& pair : comparison.pairs) sum_ns += pair.measured_ns;
  return sum_ns;
}

// Compares a model of 25 ms with one that is slower by `slowdown`, on 40 machines that have every kind of noise.
std::map<Verdict, int> verdicts_on_noisy_machines(double slowdown) {
  std::map<Verdict, int> counts;
  for (uint32_t seed = 1; seed <= 40; ++seed) {
    SimulatedMachine machine(seed);
    machine.models = {{"a", {.run_ns = 25e6}}, {"b", {.run_ns = 25e6 * (1 + slowdown)}}};
    machine.run_noise = 0.01;
    machine.process_bias = 0.01;
    machine.stall_chance = 0.005;
    machine.slowdown = [](int64_t now_ns) { return 1.2 + 0.2 * std::sin(static_cast<double>(now_ns) / 3e9); };
    ++counts[compare_on(machine).verdict];
  }
  return counts;
}

TEST(FreshPairs, EqualSidesAreNotCalledDifferent) {
  auto counts = verdicts_on_noisy_machines(0);
  EXPECT_LE(counts[Verdict::faster] + counts[Verdict::slower], 2);  // The promised 5% of 40.
  EXPECT_GE(counts[Verdict::same], 30);
}

TEST(FreshPairs, ADifferenceOfTwoPercentIsFoundInEitherDirection) {
  EXPECT_GE(verdicts_on_noisy_machines(0.02)[Verdict::slower], 38);
  EXPECT_GE(verdicts_on_noisy_machines(-0.02)[Verdict::faster], 38);
}

TEST(FreshPairs, AClearDifferenceEndsAfterEightPairsOfAHundredRounds) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 1e6}}, {"b", {.run_ns = 1.5e6}}};
  const Comparison comparison = compare_on(machine);
  EXPECT_EQ(comparison.verdict, Verdict::slower);
  EXPECT_NEAR(comparison.ratio.estimate, 1.5, 1e-9);
  ASSERT_EQ(comparison.pairs.size(), 8U);
  for (const Pair& pair : comparison.pairs) {
    EXPECT_EQ(pair.rounds.size(), 100U);
    EXPECT_EQ(pair.a.median_ns, 1e6);
    EXPECT_EQ(pair.b.median_ns, 1.5e6);
  }
}

TEST(FreshPairs, WithoutEarlyStoppingTheWholeBudgetIsSpent) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 10e6}}, {"b", {.run_ns = 15e6}}};
  const Comparison comparison = compare_on(machine, {.budget = {10 * second_ns}, .stop_when_sure = false});
  EXPECT_EQ(comparison.pairs.size(), 20U);
  EXPECT_EQ(measured_ns_of(comparison), 10 * second_ns);
}

TEST(FreshPairs, NoiseThatHidesTheAnswerGivesUnsureWhenTheBudgetEnds) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 10e6}}, {"b", {.run_ns = 10e6}}};
  machine.process_bias = 0.2;
  const Comparison comparison = compare_on(machine, {.budget = {6 * second_ns}});
  EXPECT_EQ(comparison.verdict, Verdict::unsure);
  EXPECT_GE(measured_ns_of(comparison), 6 * second_ns);
  EXPECT_LT(measured_ns_of(comparison), 6600 * millisecond_ns);
}

TEST(FreshPairs, ABudgetOfRunsIsSharedAmongEightPairs) {
  SimulatedMachine machine;
  machine.models = {{"a", {}}, {"b", {}}};
  const Comparison comparison = compare_on(machine, {.budget = {.runs = 80}, .stop_when_sure = false});
  ASSERT_EQ(comparison.pairs.size(), 8U);
  for (const Pair& pair : comparison.pairs)
    EXPECT_EQ(std::ranges::count(pair.b.runs, RunMode::unprofiled, &RunSample::mode), 10);
}

TEST(FreshPairs, PairsThatLoadSlowlyAreMeasuredForAsLongFromTheNinthOn) {
  SimulatedMachine machine;
  const SimulatedModel model{.run_ns = 10e6, .load_ns = 2 * second_ns};
  machine.models = {{"a", model}, {"b", model}};
  const Comparison comparison = compare_on(machine, {.stop_when_sure = false});
  EXPECT_EQ(comparison.pairs.at(7).measured_ns, second_ns / 2);
  EXPECT_NEAR(static_cast<double>(comparison.pairs.at(8).measured_ns), 4e9, 0.1e9);
  EXPECT_NEAR(static_cast<double>(measured_ns_of(comparison)), 30e9, 0.1e9);
}

TEST(FreshPairs, SingleThreadedSidesShareACoreAndEachCoreSeesBothOrders) {
  SimulatedMachine machine;
  machine.models = {{"a", {}}, {"b", {}}};
  compare_on(machine, {.budget = {.runs = 8}});
  std::vector<std::string> starts;
  for (const WorkerSpec& spec : std::span(machine.started).first(8))
    starts.push_back(spec.load.model + std::to_string(spec.cores.at(0)));
  EXPECT_THAT(starts, ElementsAre("a0", "b0", "a1", "b1", "b0", "a0", "b1", "a1"));
  EXPECT_EQ(machine.requests_beside_active_worker, 0);
}

TEST(FreshPairs, NeitherSideIsPinnedIfOneHasMoreThreads) {
  SimulatedMachine machine;
  Contender threaded = side_b;
  threaded.spec.load.threads = 2;
  EXPECT_TRUE(cores_for(side_a, threaded, 0, machine).empty());
  EXPECT_TRUE(cores_for(side_a, {.spec = side_b.spec, .may_be_pinned = false}, 0, machine).empty());
}

TEST(FreshPairs, EachSideStaysWithinItsOwnCores) {
  SimulatedMachine machine;
  Contender big = side_a;
  Contender little = side_b;
  big.spec.cores = {4, 5};
  little.spec.cores = {0, 1, 2};
  EXPECT_THAT(cores_for(big, little, 2, machine), ElementsAre(4));
  EXPECT_THAT(cores_for(little, big, 2, machine), ElementsAre(2));
  little.spec.load.threads = 2;
  EXPECT_THAT(cores_for(big, little, 2, machine), ElementsAre(4, 5));
  EXPECT_THAT(cores_of_pair(big, little, machine), ElementsAre(0, 1, 2, 4, 5));
}

TEST(FreshPairs, CostsAreComparedForOneInputAndCanBeCpuTime) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 1e6}}, {"b", {.run_ns = 2e6, .cpu_factor = 3}}};
  const Contender batch_of_four{.spec = side_b.spec, .items = 4};
  const auto ratio_of = [&](Cost cost) {
    return must(compare_fresh_pairs(side_a, batch_of_four, {.budget = {.runs = 16}, .cost = cost}, {}, machine)).ratio;
  };
  EXPECT_NEAR(ratio_of(Cost::time).estimate, 2.0 / 4, 1e-9);
  EXPECT_NEAR(ratio_of(Cost::cpu).estimate, 2.0 * 3 / 4, 1e-9);
}

TEST(FreshPairs, TheLoadOfOtherProgramsLeavesOutOurWorkers) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 10e6}}, {"b", {.run_ns = 20e6}}};
  machine.other_load = 0.3;
  EXPECT_NEAR(compare_on(machine, {.budget = {800 * millisecond_ns}}).other_load.value_or(-1), 0.3, 1e-6);

  machine.models = {{"a", {}}, {"b", {}}};
  EXPECT_FALSE(compare_on(machine, {.budget = {100 * millisecond_ns}}).other_load) << "that is too brief to tell";
}

TEST(FreshPairs, AnInterruptGivesTheResultSoFar) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 10e6}}, {"b", {.run_ns = 15e6}}};
  machine.interrupt_at_ns = 1500 * millisecond_ns;
  const Comparison comparison = compare_on(machine);
  EXPECT_EQ(comparison.pairs.size(), 3U);
  EXPECT_EQ(comparison.verdict, Verdict::unsure);
  EXPECT_NEAR(comparison.ratio.estimate, 1.5, 1e-9);
}

TEST(FreshPairs, ASideThatCrashesFailsTheComparison) {
  SimulatedMachine machine;
  machine.models = {{"a", {}}, {"b", {.crashes_at_run = 20}}};
  const auto comparison = compare_fresh_pairs(side_a, side_b, {}, {}, machine);
  ASSERT_FALSE(comparison);
  EXPECT_EQ(comparison.error().id, ErrorId::runtime_crashed);
}

TEST(FreshPairs, ARuleCanBeEncodedForAnotherMachine) {
  const ComparisonRule sent{0.02, 0.05, {1, 2, 3}, Cost::cpu, 4, false};
  const auto rule = must(wire::decode<ComparisonRule>(wire::encode(sent)));
  EXPECT_EQ(std::tuple(rule.margin, rule.gate, rule.cost, rule.pair_ns, rule.stop_when_sure),
            std::tuple(0.02, 0.05, Cost::cpu, 4, false));
  EXPECT_EQ(std::tuple(rule.budget.time_ns, rule.budget.runs, rule.budget.period_ns), std::tuple(1, 2, 3));
}

// `pairs` log ratios, evenly spread from 4% to 6%.
std::vector<double> around_five_percent(size_t pairs) {
  std::vector<double> log_ratios;
  log_ratios.reserve(pairs);
  for (size_t i = 0; i < pairs; ++i)
    log_ratios.push_back(std::log(1.04 + 0.02 * static_cast<double>(i) / static_cast<double>(pairs - 1)));
  return log_ratios;
}

TEST(StoppingRule, AVerdictIsGivenOnlyAtACheckpointOrAtTheEnd) {
  std::vector<size_t> stops;
  for (size_t pairs = 2; pairs <= 70; ++pairs) {
    if (judge_pairs(around_five_percent(pairs), {}, false)) stops.push_back(pairs);
  }
  EXPECT_THAT(stops, ElementsAre(8, 16, 32, 64));
  EXPECT_TRUE(judge_pairs(around_five_percent(11), {}, true));
}

TEST(StoppingRule, MeasuringGoesOnWhileTheIntervalContainsTheGate) {
  EXPECT_FALSE(judge_pairs(around_five_percent(16), {.gate = 0.05}, false));
  EXPECT_TRUE(judge_pairs(around_five_percent(16), {.gate = 0.02}, false));
  EXPECT_TRUE(judge_pairs(around_five_percent(16), {.gate = 0.10}, false));
}

}  // namespace
}  // namespace opscope
