// The paired sampler, on simulated timings.

#include "outside/measure/sampler.h"

#include "common/base/quantile.h"
#include "outside/measure/simulated_machine.h"
#include "outside/measure/statistics.h"
#include "support/testing.h"

namespace opscope {
namespace {

struct SampledSides {
  std::vector<RunSample> a;
  std::vector<RunSample> b;
  std::vector<double> log_ratios;
  Result<> result;

  double ratio() const { return std::exp(median(log_ratios)); }
};

SampledSides run_sampler(Side a, Side b, const Budget& budget, SimulatedMachine& machine) {
  PairedSampler sampler(std::move(a), std::move(b), machine);
  must(sampler.warm_up());
  Result<> result = sampler.sample(budget, [](double) { return true; });
  return {sampler.a().runs, sampler.b().runs, sampler.log_ratios(), std::move(result)};
}

// Samples the machine's models "a" and "b", each in a worker of its own.
SampledSides sample_two_workers(SimulatedMachine& machine, const Budget& budget) {
  const auto a = must(machine.start_worker(spec_for("a")));
  const auto b = must(machine.start_worker(spec_for("b")));
  return run_sampler({*a}, {*b}, budget, machine);
}

// Samples the model "a" in one worker, unprofiled against profiled, as `run` does.
SampledSides sample_one_worker(SimulatedMachine& machine, const Budget& budget) {
  const auto worker = must(machine.start_worker(spec_for("a")));
  return run_sampler({*worker, false}, {*worker, true}, budget, machine);
}

int64_t count_of(RunMode mode, std::span<const RunSample> runs) {
  return std::ranges::count(runs, mode, &RunSample::mode);
}

TEST(Sampler, SlowFirstRunsAreMarkedAsWarmUpAndAreInNoRound) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 2e6, .first_runs = {50, 10, 2}}}, {"b", {.run_ns = 2e6}}};
  const SampledSides sides = sample_two_workers(machine, {.runs = 10});
  EXPECT_EQ(count_of(RunMode::warm_up, sides.a), 3);
  EXPECT_EQ(sides.a[0].duration_ns, 100 * millisecond_ns);
  EXPECT_EQ(sides.log_ratios, std::vector<double>(10, 0.0));
}

TEST(Sampler, AModelThatTakesASecondIsWarmedUpOnce) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 1e9}}, {"b", {.run_ns = 1e8}}};
  const SampledSides sides = sample_two_workers(machine, {.runs = 1});
  EXPECT_EQ(count_of(RunMode::warm_up, sides.a), 1);
  EXPECT_EQ(count_of(RunMode::warm_up, sides.b), 3);
}

TEST(Sampler, WarmingUpEndsAfterHalfASecondOfOrdinaryRuns) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 3e8}}, {"b", {.run_ns = 1e6, .first_runs = {400, 200}}}};
  const SampledSides sides = sample_two_workers(machine, {.runs = 1});
  EXPECT_EQ(count_of(RunMode::warm_up, sides.a), 2);
  EXPECT_EQ(count_of(RunMode::warm_up, sides.b), 3);
}

TEST(Sampler, ASideThatIsWarmAlreadyIsNotWarmedUpAgain) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 1e8}}};
  const auto worker = must(machine.start_worker(spec_for("a")));
  const SampledSides sides =
      run_sampler({.worker = *worker, .warm_run_ns = 100 * millisecond_ns}, {*worker, true}, {.runs = 1}, machine);
  EXPECT_EQ(sides.a.size(), 1U);
  EXPECT_EQ(sides.b.size(), 4U);
}

TEST(Sampler, EachSideGetsAMillisecondARoundGoingByItsFastestWarmUpRun) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 100'000, .first_runs = {30}}}, {"b", {.run_ns = 250'000}}};
  const SampledSides sides = sample_two_workers(machine, {.time_ns = 100 * millisecond_ns});
  EXPECT_EQ(sides.log_ratios.size(), 50U);
  EXPECT_EQ(count_of(RunMode::unprofiled, sides.a), 50 * 10);
  EXPECT_EQ(count_of(RunMode::unprofiled, sides.b), 50 * 4);
  EXPECT_NEAR(sides.ratio(), 2.5, 1e-9);
}

TEST(Sampler, ABudgetOfRunsIsMetExactlyOnBothSides) {
  for (const int64_t runs : {1, 7, 100, 1003}) {
    SimulatedMachine machine;
    machine.models = {{"a", {.run_ns = 10'000}}};
    const SampledSides sides = sample_one_worker(machine, {.time_ns = 1, .runs = runs});
    EXPECT_EQ(count_of(RunMode::unprofiled, sides.a), runs);
    EXPECT_EQ(count_of(RunMode::profiled, sides.b), runs);
    EXPECT_GE(std::ssize(sides.log_ratios), std::min<int64_t>(runs, 16));
  }
}

TEST(Sampler, ABudgetShorterThanOneRunStillGivesOneRound) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 1e8}}};
  EXPECT_EQ(sample_one_worker(machine, {.time_ns = 1}).log_ratios.size(), 1U);
}

TEST(Sampler, OneWorkerIsSentManyRoundsAtOnceAndKeepsToItsTime) {
  SimulatedMachine machine;
  machine.models = {{"a", {.profiled_factor = 1.03}}};
  const SampledSides sides = sample_one_worker(machine, {.time_ns = second_ns});
  EXPECT_NEAR(sides.ratio(), 1.03, 1e-6);
  EXPECT_LT(machine.requests, std::ssize(sides.log_ratios) / 10);
  EXPECT_GE(machine.now_ns(), second_ns);
  EXPECT_LT(machine.now_ns(), 1060 * millisecond_ns);
}

TEST(Sampler, WhenAIsSampledFirstNoneOfItsRunsFollowsOneOfB) {
  for (const Budget budget : {Budget{.time_ns = second_ns}, Budget{.time_ns = 1, .runs = 1003}}) {
    SimulatedMachine machine;
    machine.models = {{"a", {.profiled_factor = 1.5}}};
    const auto worker = must(machine.start_worker(spec_for("a")));
    PairedSampler sampler({*worker, false}, {*worker, true}, machine);
    must(sampler.sample_a_first(budget, [](double) { return true; }));
    must(sampler.warm_up());
    must(sampler.sample(budget, [](double) { return true; }));
    EXPECT_LT(sampler.a().runs.back().start_ns, sampler.b().runs.front().start_ns);
    EXPECT_NEAR(std::exp(median(sampler.log_ratios())), 1.5, 1e-6);
    if (budget.runs == 0) {
      EXPECT_NEAR(static_cast<double>(machine.now_ns()), 1e9, 0.1e9);
    } else {
      EXPECT_EQ(count_of(RunMode::unprofiled, sampler.a().runs), 1003);
      EXPECT_EQ(count_of(RunMode::profiled, sampler.b().runs), 1003);
    }
  }
}

TEST(Sampler, AnInterruptWhileAIsSampledFirstStillGivesARound) {
  SimulatedMachine machine;
  machine.models = {{"a", {}}};
  const auto worker = must(machine.start_worker(spec_for("a")));
  PairedSampler sampler({*worker, false}, {*worker, true}, machine);
  must(sampler.sample_a_first({.runs = 1000}, [](double done) { return done < 0.1; }));
  must(sampler.warm_up());
  must(sampler.sample({.runs = 1000}, [](double) { return false; }));
  EXPECT_FALSE(sampler.log_ratios().empty());
  EXPECT_LT(count_of(RunMode::profiled, sampler.b().runs), 1000);
}

TEST(Sampler, DriftCancelsOut) {
  SimulatedMachine machine;
  machine.models = {{"a", {}}, {"b", {}}};
  // The machine ends up half as fast as it began. Timing all of A and then all of B would give a ratio of 1.4.
  machine.slowdown = [](int64_t now_ns) { return 1 + static_cast<double>(now_ns) / second_ns; };
  const Ratio ratio = estimate_ratio_in_blocks(sample_two_workers(machine, {.time_ns = second_ns}).log_ratios, 0.05);
  EXPECT_NEAR(ratio.estimate, 1, 0.001);
  EXPECT_EQ(verdict_of(ratio, 0.002), Verdict::same);
}

TEST(Sampler, StalledRunsDoNotMoveTheRatio) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 100'000}}, {"b", {.run_ns = 105'000}}};
  machine.run_noise = 0.01;
  machine.stall_chance = 0.1;
  EXPECT_NEAR(sample_two_workers(machine, {.time_ns = second_ns}).ratio(), 1.05, 0.003);
}

TEST(Sampler, TheSeedDecidesWhichSideGoesFirstInEachRound) {
  const auto a_went_first = [](uint32_t seed) {
    SimulatedMachine machine(seed);
    machine.models = {{"a", {.run_ns = 1e6}}, {"b", {.run_ns = 1e6}}};
    const SampledSides sides = sample_two_workers(machine, {.runs = 400});
    std::vector<bool> order;
    for (size_t run = 3; run < sides.a.size(); ++run) order.push_back(sides.a[run].start_ns < sides.b[run].start_ns);
    return order;
  };
  const std::vector<bool> order = a_went_first(1);
  // 400 tosses of a fair coin have a standard deviation of 10.
  EXPECT_NEAR(static_cast<double>(std::count(order.begin(), order.end(), true)), 200, 40);
  EXPECT_EQ(order, a_went_first(1));
  EXPECT_NE(order, a_went_first(2));
}

TEST(Sampler, TheIdleWorkerIsPausedAndBothAreResumedAtTheEnd) {
  SimulatedMachine machine;
  machine.models = {{"a", {}}};
  const auto a = must(machine.start_worker(spec_for("a")));
  const auto b = must(machine.start_worker(spec_for("a")));
  EXPECT_TRUE(run_sampler({*a}, {*b}, {.runs = 50}, machine).result);
  EXPECT_EQ(machine.requests_beside_active_worker, 0);
  EXPECT_EQ(machine.active_workers(), 2U);
}

TEST(Sampler, ItStopsWhenAskedAndReportsItsProgress) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 1e6}}};
  const auto a = must(machine.start_worker(spec_for("a")));
  const auto b = must(machine.start_worker(spec_for("a")));
  PairedSampler sampler({*a}, {*b}, machine);
  must(sampler.warm_up());
  std::vector<double> progress;
  must(sampler.sample({.runs = 8}, [&](double done) { return progress.emplace_back(done) < 0.25; }));
  EXPECT_THAT(progress, ElementsAre(0, 0.125, 0.25));
  EXPECT_EQ(sampler.log_ratios().size(), 2U);
}

TEST(Sampler, ACrashKeepsTheRoundsBeforeIt) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 1e6}}, {"b", {.run_ns = 1e6, .crashes_at_run = 3 + 5}}};
  const SampledSides sides = sample_two_workers(machine, {.time_ns = second_ns});
  ASSERT_FALSE(sides.result);
  EXPECT_EQ(sides.result.error().id, ErrorId::runtime_crashed);
  EXPECT_EQ(sides.log_ratios.size(), 5U);
}

std::vector<RunSample> measured_runs_in_order(const SampledSides& sides) {
  std::vector<RunSample> runs = sides.a;
  runs.insert(runs.end(), sides.b.begin(), sides.b.end());
  std::erase_if(runs, [](const RunSample& run) { return is_warm_up(run.mode); });
  std::ranges::sort(runs, {}, &RunSample::start_ns);
  return runs;
}

TEST(Sampler, PacedRunsOfBothSidesShareOneSchedule) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 1e6}}};
  const auto runs = measured_runs_in_order(sample_one_worker(machine, {.runs = 20, .period_ns = 10 * millisecond_ns}));
  ASSERT_EQ(runs.size(), 40U);
  for (size_t i = 1; i < runs.size(); ++i) {
    EXPECT_EQ(runs[i].start_ns - runs[i - 1].start_ns, 10 * millisecond_ns);
    EXPECT_EQ(runs[i].late_ns, 0);
  }
}

TEST(Sampler, AModelThatIsSlowerThanTheRateFallsFurtherBehindWithEachRun) {
  SimulatedMachine machine;
  machine.models = {{"a", {.run_ns = 15e6}}};
  const auto runs = measured_runs_in_order(sample_one_worker(machine, {.runs = 20, .period_ns = 10 * millisecond_ns}));
  // Each of the 39 earlier runs adds 5 ms. The schedule is also moved by a quarter of a millisecond for each request.
  EXPECT_NEAR(static_cast<double>(runs.back().late_ns), 39 * 5e6, 20 * 0.25e6);
}

}  // namespace
}  // namespace opscope
