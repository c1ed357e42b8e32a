// Which readings of the sensors count for the runs, and the energy of a run.

#include "outside/analysis/sections/conditions.h"

#include <cmath>

#include "common/base/units.h"
#include "support/testing.h"

namespace opscope {
namespace {

Trace trace_with_meter(std::string meter, std::vector<ConditionSample> samples) {
  Trace trace;
  trace.machine = {.conditions = Conditions{.energy_source = std::move(meter), .samples = std::move(samples)}};
  return trace;
}

// Runs of 100 ms each, back to back.
void add_busy_seconds(Trace& trace, int64_t from, int64_t to) {
  for (int64_t ns = from * second_ns; ns < to * second_ns; ns += second_ns / 10)
    trace.samples.push_back({.start_ns = ns, .duration_ns = second_ns / 10});
}

ConditionSample joules_at(int64_t seconds, double joules) { return {.time_ns = seconds * second_ns, .joules = joules}; }

EnergyUse energy_in(const Trace& trace) { return conditions_of(trace, Counting::steady_runs).value().energy.value(); }

TEST(RunConditions, AFrequencyOfAnIdleCoreDoesNotCount) {
  Trace trace = trace_with_meter("", {{second_ns / 2, 600'000'000, 40.0},
                                      {3 * second_ns / 2, 2'000'000'000, 50.0},
                                      {2 * second_ns + millisecond_ns, 1'800'000'000, 60.0},
                                      {2 * second_ns + 50 * millisecond_ns, 600'000'000, 55.0}});
  add_busy_seconds(trace, 1, 2);
  const RunConditions conditions = conditions_of(trace, Counting::steady_runs).value();
  EXPECT_EQ(conditions.frequency->min_hz, 1'800'000'000);
  EXPECT_EQ(conditions.frequency->max_hz, 2'000'000'000);
  EXPECT_EQ(conditions.temperature->max_celsius, 60);
  EXPECT_FALSE(conditions.energy);
}

TEST(RunConditions, EnergyCountsOnlyWhileTheModelRuns) {
  Trace trace =
      trace_with_meter("package-0", {joules_at(0, 0), joules_at(10, 20), joules_at(12, 80), joules_at(20, 99)});
  add_busy_seconds(trace, 15, 16);
  EXPECT_EQ(energy_in(trace).joules_per_run, std::nullopt);
  add_busy_seconds(trace, 10, 12);
  EXPECT_DOUBLE_EQ(energy_in(trace).watts.value(), 30);
  EXPECT_DOUBLE_EQ(energy_in(trace).joules_per_run.value(), 3);
  EXPECT_FALSE(energy_in(trace).is_of_device);
}

TEST(RunConditions, RunsAtTheSameTimeShareTheEnergy) {
  Trace trace = trace_with_meter("package-0", {joules_at(0, 0), joules_at(1, 30)});
  trace.runs = {{.end_ns = second_ns, .thread = 1}, {.end_ns = second_ns, .thread = 2}};
  EXPECT_DOUBLE_EQ(energy_in(trace).joules_per_run.value(), 15);
}

TEST(RunConditions, ABatteryNeedsManyStepsAndALongTime) {
  const auto watts = [](int64_t steps, int64_t seconds_each) {
    Trace trace = trace_with_meter("battery BAT0", {});
    for (int64_t second = 0; second <= steps * seconds_each; second += seconds_each)
      trace.machine->conditions->samples.push_back(joules_at(second, 4 * static_cast<double>(second)));
    add_busy_seconds(trace, 0, steps * seconds_each);
    EXPECT_TRUE(energy_in(trace).is_of_device);
    return energy_in(trace).watts;
  };
  EXPECT_EQ(watts(20, 1), std::nullopt);
  EXPECT_EQ(watts(5, 20), std::nullopt);
  EXPECT_EQ(watts(10, 3), 4);
}

TEST(RunConditions, AStuckMeterAndDamagedSamplesGiveNoFigures) {
  Trace trace = trace_with_meter(
      "package-0", {joules_at(0, 0), {INT64_MIN, 1, 1.0, 1.0}, {second_ns / 2, -5, NAN, INFINITY}, joules_at(1, 0)});
  add_busy_seconds(trace, 0, 1);
  const RunConditions conditions = conditions_of(trace, Counting::steady_runs).value();
  EXPECT_FALSE(conditions.frequency || conditions.temperature || conditions.energy->watts);
}

}  // namespace
}  // namespace opscope
