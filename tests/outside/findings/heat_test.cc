// The finding for a model that slows as the device heats, and the cases that only look like it.

#include <functional>

#include "outside/findings/built_trace.h"

namespace opscope::built {
namespace {

struct DeviceState {
  int64_t run_ms = 10;
  std::optional<int64_t> megahertz = 2000;
  std::optional<double> celsius = 50;
  int64_t off_core_ms = 0;  // the part of `run_ms` that takes no CPU time
};

const DeviceState throttled_state = {.run_ms = 20, .megahertz = 1000, .celsius = 85};

// Ten seconds of runs on a board, with a sample after each. `state_at` takes the time in seconds.
Trace run_on_device(const std::function<DeviceState(double)>& state_at) {
  Trace trace = as_run(profile_of(dialects::onnx, {{"Softmax", 10 * ms}}), {.runtime = "onnxruntime"});
  trace.machine->architecture = "aarch64";
  Conditions& conditions = trace.machine->conditions.emplace(Conditions{.temperature_source = "cpu-thermal"});
  trace.samples.clear();
  for (int64_t now = 0; now < 10'000 * ms;) {
    const DeviceState state = state_at(static_cast<double>(now) / 1e9);
    trace.samples.push_back(
        {.start_ns = now, .duration_ns = state.run_ms * ms, .cpu_ns = (state.run_ms - state.off_core_ms) * ms});
    now += state.run_ms * ms;
    conditions.samples.push_back({.time_ns = now, .celsius = state.celsius});
    if (state.megahertz) conditions.samples.back().frequency_hz = *state.megahertz * 1'000'000;
  }
  return trace;
}

Trace changing_to(const DeviceState& late, const DeviceState& early = {}) {
  return run_on_device([&](double seconds) { return seconds < 2 ? early : late; });
}

bool slows_when_hot(const Trace& trace) { return std::ranges::count(ids_in(trace), "slows-when-hot") != 0; }

// The same runs, as `record` keeps them.
Trace as_recorded(Trace trace) {
  trace.measurement.reset();
  trace.runs.clear();
  for (const RunSample& sample : std::exchange(trace.samples, {}))
    trace.runs.push_back({sample.start_ns, sample.start_ns + sample.duration_ns});
  return trace;
}

TEST(SlowsWhenHot, ItGivesBothLatenciesAndTheSensorsReadings) {
  const Trace trace = changing_to(throttled_state);
  EXPECT_THAT(ids_in(trace), ElementsAre("slows-when-hot"));
  const Finding finding = finding_in(trace, "slows-when-hot");
  EXPECT_THAT(finding.message, HasSubstr("from 10.0 ms to a sustained 20.0 ms"));
  EXPECT_THAT(finding.evidence, ElementsAre(HasSubstr("in the first 1.00 s"), "cpu-thermal rose from 50 °C to 85 °C",
                                            "the frequency fell from 2.00 GHz to 1.00 GHz"));
  EXPECT_THAT(finding.saving_ns, about(10 * ms));
  EXPECT_TRUE(finding.measured);
  EXPECT_TRUE(slows_when_hot(as_recorded(trace)));
}

TEST(SlowsWhenHot, ItNeedsBothASlowdownAndHeat) {
  EXPECT_FALSE(slows_when_hot(changing_to({.celsius = 85})));
  EXPECT_FALSE(slows_when_hot(changing_to({.megahertz = 1000, .celsius = 85})));
  EXPECT_FALSE(slows_when_hot(changing_to({.run_ms = 20})));
  EXPECT_FALSE(slows_when_hot(changing_to({.run_ms = 20, .celsius = 85}, {.celsius = 85})));
  EXPECT_FALSE(slows_when_hot(changing_to({.run_ms = 20, .megahertz = 1000})));
  EXPECT_FALSE(slows_when_hot(changing_to({.run_ms = 20, .megahertz = 1900, .celsius = 65})));
  EXPECT_FALSE(slows_when_hot(changing_to({20, 1000, std::nullopt}, {.celsius = std::nullopt})));
}

TEST(SlowsWhenHot, ADeviceThatCooledAfterItWasSlowedCounts) {
  EXPECT_TRUE(slows_when_hot(run_on_device([](double seconds) {
    return seconds < 2 ? DeviceState{.celsius = 50 + 10 * seconds} : DeviceState{.run_ms = 20, .megahertz = 1000};
  })));
}

TEST(SlowsWhenHot, GreatHeatAloneCountsOnlyIfTheRealFrequencyIsUnknown) {
  Trace trace = changing_to({.run_ms = 20, .celsius = 85});
  EXPECT_FALSE(finding_in(trace, "slows-when-hot").measured);
  trace.machine->architecture = "x86_64";
  EXPECT_FALSE(slows_when_hot(trace));
  for (ConditionSample& sample : trace.machine->conditions->samples) sample.frequency_hz.reset();
  EXPECT_THAT(finding_in(trace, "slows-when-hot").evidence[2], HasSubstr("unknown"));
}

TEST(SlowsWhenHot, ASlowdownThatPassesDoesNotCount) {
  for (const auto& burst : {std::pair(3.0, 6.0), std::pair(8.0, 9.6), std::pair(9.5, 10.0)}) {
    EXPECT_FALSE(slows_when_hot(run_on_device([&](double seconds) {
      return seconds >= burst.first && seconds < burst.second ? throttled_state : DeviceState();
    })));
  }
}

TEST(SlowsWhenHot, TimeThatOtherProgramsTookIsNotBlamedOnHeat) {
  const Trace trace = changing_to({.run_ms = 20, .megahertz = 1400, .celsius = 85, .off_core_ms = 10});
  EXPECT_THAT(ids_in(trace), ElementsAre("busy-machine"));
  const Trace both = changing_to({.run_ms = 30, .megahertz = 1000, .celsius = 85, .off_core_ms = 10});
  EXPECT_EQ(finding_in(both, "slows-when-hot").share, 0.5);
}

TEST(SlowsWhenHot, AWarmUpAndStallsDoNotHideIt) {
  Trace trace = changing_to(throttled_state);
  trace.samples[0] = {.mode = RunMode::warm_up, .duration_ns = 900 * ms, .cpu_ns = 900 * ms};
  for (size_t i = 5; i < trace.samples.size(); i += 20) trace.samples[i].cpu_ns = trace.samples[i].duration_ns *= 5;
  EXPECT_THAT(ids_in(trace), ElementsAre("slow-first-run", "slows-when-hot"));
  EXPECT_THAT(finding_in(trace, "slows-when-hot").message, HasSubstr("from 10.0 ms to a sustained 20.0 ms"));
}

TEST(SlowsWhenHot, LaterRunsThatDoMoreWorkAreNotComparedWithEarlierOnes) {
  Trace trace = changing_to(throttled_state);
  Trace recorded = as_recorded(trace);
  for (RunSample& sample : trace.samples) sample.example = sample.duration_ns > 10 * ms ? 1 : 0;
  EXPECT_FALSE(slows_when_hot(trace));
  for (const opscope::Run& run : recorded.runs)
    recorded.work_to_fill(recorded.index_of(run)).amount = static_cast<double>(run.duration_ns());
  EXPECT_FALSE(slows_when_hot(recorded));
}

TEST(SlowsWhenHot, TheProcessorsSensorsSayNothingAboutAGpu) {
  Trace trace = changing_to(throttled_state);
  trace.measurement->accelerated = true;
  EXPECT_FALSE(slows_when_hot(trace));
}

}  // namespace
}  // namespace opscope::built
