#include "outside/report/text/parts/conditions.h"

#include <fmt/format.h>

#include <cmath>

#include "common/base/units.h"

namespace opscope {
namespace {

std::string hertz_text(int64_t hertz) { return format_count(static_cast<double>(hertz)) + "Hz"; }

std::string frequency_text(const FrequencyRange& range) {
  if (hertz_text(range.min_hz) == hertz_text(range.max_hz)) return hertz_text(range.median_hz);
  return fmt::format("{} ({} to {})", hertz_text(range.median_hz), hertz_text(range.min_hz), hertz_text(range.max_hz));
}

std::string temperature_text(const TemperatureRange& range) {
  const int64_t first = std::llround(range.first_celsius);
  const int64_t last = std::llround(range.last_celsius);
  const int64_t highest = std::llround(range.max_celsius);
  const std::string course = first == last ? fmt::format("{} °C", last) : fmt::format("{} to {} °C", first, last);
  return highest > std::max(first, last) ? fmt::format("{}, peak {} °C", course, highest) : course;
}

std::string joules_text(double joules) {
  if (joules < 0.9995e-3) return fmt::format("{:.3g} µJ", joules * 1e6);
  if (joules < 0.9995) return fmt::format("{:.3g} mJ", joules * 1e3);
  return joules < 999.5 ? fmt::format("{:.3g} J", joules) : format_count(joules) + "J";
}

Line energy_line(const EnergyUse& energy, bool do_runs_differ) {
  if (!energy.joules_per_run) {
    return {"Energy",
            {energy.is_of_device ? "unknown: the battery's gauge needs a longer time of unbroken runs"
                                 : "unknown: the meter needs a longer time of unbroken runs"}};
  }
  return {"Energy",
          {fmt::format("{} {}", joules_text(*energy.joules_per_run), do_runs_differ ? "in the mean run" : "a run"),
           fmt::format("{:.1f} W", energy.watts.value_or(0)),
           fmt::format("of the whole {}, idle power included", energy.is_of_device ? "device" : "package")}};
}

}  // namespace

void add_conditions(std::vector<Line>& lines, const Profile& profile) {
  if (!profile.conditions) return;
  const RunConditions& conditions = *profile.conditions;
  Line sensors{"Sensors"};
  if (conditions.frequency) sensors.parts.push_back(frequency_text(*conditions.frequency));
  if (conditions.temperature) sensors.parts.push_back(temperature_text(*conditions.temperature));
  if (!conditions.governor.empty()) sensors.parts.push_back("governor " + conditions.governor);
  if (!sensors.parts.empty()) lines.push_back(std::move(sensors));
  if (conditions.energy && profile.latency)
    lines.push_back(energy_line(*conditions.energy, profile.workloads.size() > 1));
}

}  // namespace opscope
