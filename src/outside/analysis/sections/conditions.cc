#include "outside/analysis/sections/conditions.h"

#include <algorithm>
#include <cmath>

#include "common/base/quantile.h"
#include "common/base/units.h"
#include "outside/analysis/latency.h"
#include "outside/machine/conditions/energy.h"

namespace opscope {
namespace {

// A core's frequency is still that of its last work for this long. On x86 the kernel keeps it for 20 ms.
constexpr double frequency_lasts_ns = 10 * millisecond_ns;

// The time between two readings of a meter counts only if runs fill this share of it.
constexpr double least_running_share = 0.8;

// What it takes to trust a meter. A package's counter moves every millisecond, and a battery's gauge every few seconds.
struct MeterNeeds {
  double ns;
  int steps;
};
constexpr MeterNeeds package_needs = {100 * millisecond_ns, 1};
constexpr MeterNeeds battery_needs = {30 * second_ns, 10};

// A meter that shows a power outside this range is stuck, or counts in another unit than it should.
constexpr double least_watts = 0.1;
constexpr double most_watts = 10'000;

// The times for which RunningTime::before() is called, sorted.
std::vector<double> times_of_interest(const std::vector<ConditionSample>& samples) {
  std::vector<double> times;
  for (const ConditionSample& sample : samples) {
    const auto time_ns = static_cast<double>(sample.time_ns);
    times.insert(times.end(), {time_ns - frequency_lasts_ns, time_ns});
  }
  std::ranges::sort(times);
  return times;
}

// When the model was running, in runs of any kind. Times are doubles, which a damaged trace cannot make overflow.
class RunningTime {
 public:
  explicit RunningTime(const Trace& trace) : times_(times_of_interest(trace.machine->conditions->samples)) {
    std::vector<RunSample> samples = trace.samples;
    std::ranges::sort(samples, {}, &RunSample::start_ns);
    for (const RunSample& sample : samples) add(sample.start_ns, sample.duration_ns);
    if (samples.empty()) {
      for (const Run& run : trace.runs) add(run.start_ns, run.duration_ns());
    }
  }

  bool is_empty() const { return periods_.empty(); }
  double runs_at_once() const {
    const double running_ns = before(INFINITY);
    return running_ns > 0 ? summed_ns_ / running_ns : 1;
  }

  // The running time before `time_ns`, which is a time of interest or is after every run.
  double before(double time_ns) const {
    const auto next = std::ranges::upper_bound(periods_, time_ns, {}, &Period::start);
    if (next == periods_.begin()) return 0;
    return next[-1].earlier_ns + std::min(time_ns, next[-1].end) - next[-1].start;
  }

 private:
  struct Period {
    double start;
    double end;
    double earlier_ns = 0;
  };

  // Runs must be added in order of start time. They may be millions, so a period stays only if it is the latest at a
  // time of interest.
  void add(int64_t start_ns, int64_t duration_ns) {
    if (duration_ns <= 0) return;
    const auto start = static_cast<double>(start_ns);
    const double end = start + static_cast<double>(duration_ns);
    summed_ns_ += end - start;
    if (periods_.empty()) return periods_.push_back({start, end});
    Period& last = periods_.back();
    if (start <= last.end) {
      last.end = std::max(last.end, end);
      return;
    }
    const Period next{start, end, last.earlier_ns + last.end - last.start};
    const auto time = std::ranges::lower_bound(times_, last.start);
    if (time == times_.end() || *time >= start) periods_.pop_back();
    periods_.push_back(next);
  }

  std::vector<double> times_;
  std::vector<Period> periods_;
  double summed_ns_ = 0;
};

std::vector<ConditionSample> usable_samples(std::vector<ConditionSample> samples, const RunningTime& running) {
  std::erase_if(samples, [](const auto& sample) { return sample.time_ns < 0 || sample.time_ns > latest_time_ns; });
  std::ranges::stable_sort(samples, {}, &ConditionSample::time_ns);
  for (ConditionSample& sample : samples) {
    const auto time_ns = static_cast<double>(sample.time_ns);
    const bool is_of_run = running.is_empty() || running.before(time_ns) > running.before(time_ns - frequency_lasts_ns);
    if (!is_of_run || sample.frequency_hz <= 0 || sample.frequency_hz > 1'000'000'000'000) sample.frequency_hz.reset();
    if (!std::isfinite(sample.celsius.value_or(0)) || std::abs(sample.celsius.value_or(0)) > 1000)
      sample.celsius.reset();
    if (!std::isfinite(sample.joules.value_or(0))) sample.joules.reset();
  }
  return samples;
}

std::optional<FrequencyRange> frequency_range(const std::vector<ConditionSample>& samples) {
  std::vector<double> hertz;
  for (const ConditionSample& sample : samples) {
    if (sample.frequency_hz) hertz.push_back(static_cast<double>(*sample.frequency_hz));
  }
  if (hertz.empty()) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(hertz);
  return FrequencyRange{std::llround(median(hertz)), std::llround(low), std::llround(high)};
}

std::optional<TemperatureRange> temperature_range(const std::vector<ConditionSample>& samples,
                                                  const std::string& sensor) {
  std::vector<double> degrees;
  for (const ConditionSample& sample : samples) {
    if (sample.celsius) degrees.push_back(*sample.celsius);
  }
  if (degrees.empty()) return std::nullopt;
  return TemperatureRange{sensor, degrees.front(), degrees.back(), std::ranges::max(degrees)};
}

std::optional<double> watts_while_running(const std::vector<ConditionSample>& samples, const RunningTime& running,
                                          const MeterNeeds& needs) {
  double joules = 0;
  double elapsed_ns = 0;
  int steps = 0;
  const ConditionSample* last = nullptr;
  for (const ConditionSample& sample : samples) {
    if (!sample.joules) continue;
    const ConditionSample* before = std::exchange(last, &sample);
    if (before == nullptr) continue;
    const auto from_ns = static_cast<double>(before->time_ns);
    const auto to_ns = static_cast<double>(sample.time_ns);
    if (running.before(to_ns) - running.before(from_ns) < least_running_share * (to_ns - from_ns)) continue;
    joules += *sample.joules - *before->joules;
    elapsed_ns += to_ns - from_ns;
    ++steps;
  }
  if (elapsed_ns < needs.ns || steps < needs.steps) return std::nullopt;
  const double watts = joules / (elapsed_ns / second_ns);
  return watts >= least_watts && watts <= most_watts ? std::optional(watts) : std::nullopt;
}

// Under --rate, a latency includes the wait to start, in which the run itself uses no energy.
std::optional<double> mean_run_ns(const Trace& trace, Counting counting) {
  std::vector<RunSample> samples = selected_samples(trace, counting);
  for (RunSample& sample : samples) sample.late_ns = 0;
  const auto latency = latency_of(trace, indices_of_all_runs(trace), samples, counting);
  return latency ? std::optional(static_cast<double>(latency->mean_ns)) : std::nullopt;
}

}  // namespace

std::vector<ConditionSample> condition_samples(const Trace& trace) {
  if (!trace.machine || !trace.machine->conditions) return {};
  return usable_samples(trace.machine->conditions->samples, RunningTime(trace));
}

std::optional<RunConditions> conditions_of(const Trace& trace, Counting counting) {
  if (!trace.machine || !trace.machine->conditions) return std::nullopt;
  const Conditions& stored = *trace.machine->conditions;
  const RunningTime running(trace);
  RunConditions conditions{.governor = stored.governor, .samples = usable_samples(stored.samples, running)};
  conditions.frequency = frequency_range(conditions.samples);
  conditions.temperature = temperature_range(conditions.samples, stored.temperature_source);
  if (stored.energy_source.empty()) return conditions;

  EnergyUse energy{stored.energy_source, stored.energy_source.starts_with(battery_prefix)};
  energy.watts = watts_while_running(conditions.samples, running, energy.is_of_device ? battery_needs : package_needs);
  if (const auto run_ns = mean_run_ns(trace, counting); run_ns && energy.watts)
    energy.joules_per_run = *energy.watts * *run_ns / second_ns / running.runs_at_once();
  conditions.energy = std::move(energy);
  return conditions;
}

}  // namespace opscope
