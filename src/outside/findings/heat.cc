// Finding: a model that slows as the device heats.

#include <fmt/format.h>

#include <cmath>

#include "common/base/quantile.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/analysis/sections/conditions.h"
#include "outside/findings/detectors.h"
#include "outside/findings/slowdown.h"

namespace opscope::findings {
namespace {

constexpr double least_rise_celsius = 5;
constexpr double hot_celsius = 70;
constexpr double throttling_celsius = 80;  // A Raspberry Pi's firmware lowers the clock from here on.

// A sample for the runs of a stretch may be taken this long after they end.
constexpr double sample_delay_ns = 100 * millisecond_ns;

std::optional<double> hertz_during(std::span<const ConditionSample> samples, const Stretch& stretch) {
  std::vector<double> hertz;
  for (const ConditionSample& sample : samples) {
    const auto time_ns = static_cast<double>(sample.time_ns);
    if (sample.frequency_hz && time_ns >= stretch.start_ns && time_ns <= stretch.end_ns + sample_delay_ns)
      hertz.push_back(static_cast<double>(*sample.frequency_hz));
  }
  return hertz.empty() ? std::nullopt : std::optional(median(std::move(hertz)));
}

// The highest temperature counts and not the last, because a processor cools once it has been slowed.
struct Heating {
  double start_celsius = 0;
  double peak_celsius = 0;

  bool has_risen() const { return peak_celsius >= start_celsius + least_rise_celsius; }
};

std::optional<Heating> heating_during(std::span<const ConditionSample> samples, const Slowdown& slowdown) {
  std::optional<Heating> heating;
  for (const ConditionSample& sample : samples) {
    const auto time_ns = static_cast<double>(sample.time_ns);
    if (!sample.celsius || time_ns > slowdown.late.end_ns + sample_delay_ns) continue;
    if (!heating || time_ns <= slowdown.early.start_ns) heating = {*sample.celsius, *sample.celsius};
    heating->peak_celsius = std::max(heating->peak_celsius, *sample.celsius);
  }
  return heating;
}

std::string describe_heating(const Heating& heating, const std::string& sensor) {
  const std::string name = sensor.empty() ? "the processor" : printable(sensor);
  if (!heating.has_risen()) return fmt::format("{} reached {:.0f} °C", name, heating.peak_celsius);
  return fmt::format("{} rose from {:.0f} °C to {:.0f} °C", name, heating.start_celsius, heating.peak_celsius);
}

std::string describe_stretches(const Slowdown& slowdown) {
  const Stretch& early = slowdown.early;
  const Stretch& late = slowdown.late;
  return fmt::format("the median run took {} in the first {}, and {} in the last {} of {}",
                     format_duration(early.run_ns), format_duration(early.end_ns - early.start_ns),
                     format_duration(late.run_ns), format_duration(late.end_ns - late.start_ns),
                     format_duration(late.end_ns - early.start_ns));
}

}  // namespace

std::optional<Problem> slows_when_hot(const FindingContext& context) {
  // The sensors are the processor's, and say nothing about a GPU.
  if (context.trace.uses_accelerator()) return std::nullopt;
  if (!context.trace.machine || !context.trace.machine->conditions) return std::nullopt;
  const auto slowdown = lasting_slowdown(context);
  if (!slowdown) return std::nullopt;
  const std::vector<ConditionSample> samples = condition_samples(context.trace);
  const auto heating = heating_during(samples, *slowdown);
  if (!heating) return std::nullopt;

  const auto early_hz = hertz_during(samples, slowdown->early);
  const auto late_hz = hertz_during(samples, slowdown->late);
  const bool has_frequency = early_hz && late_hz;
  const bool clock_explains = has_frequency && *early_hz / *late_hz >= std::sqrt(slowdown->ratio);
  // Only x86 reports the frequency that a core really had. Elsewhere, firmware can lower it unseen by the kernel.
  const bool clock_refutes = has_frequency && context.architecture() == "x86_64";
  const bool is_heat = clock_explains
                           ? heating->has_risen() || heating->peak_celsius >= hot_celsius
                           : !clock_refutes && heating->has_risen() && heating->peak_celsius >= throttling_celsius;
  if (!is_heat) return std::nullopt;

  std::string clock = "the frequency is unknown, so only the temperature points to heat";
  if (has_frequency) {
    clock = fmt::format("the frequency {} from {}Hz to {}Hz{}", clock_explains ? "fell" : "went",
                        format_count(*early_hz), format_count(*late_hz),
                        clock_explains ? "" : ", but firmware can lower it without telling the kernel");
  }
  const std::string sustained = format_duration(slowdown->late.run_ns);
  return Problem{
      .message = fmt::format("The model slows as the device heats, from {} to a sustained {}",
                             format_duration(slowdown->early.run_ns), sustained),
      .evidence = {describe_stretches(*slowdown),
                   describe_heating(*heating, context.trace.machine->conditions->temperature_source), clock},
      .fix = fmt::format("cool the device with a heat sink or a fan, or leave pauses between runs; otherwise plan for "
                         "{} a run, or more if it is still heating",
                         sustained),
      .saving_ns = context.run_ns * (1 - 1 / slowdown->ratio),
      .measured = clock_explains};
}

}  // namespace opscope::findings
