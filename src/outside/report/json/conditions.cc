// The JSON of a profile's `machine.conditions`.

#include "outside/report/json/objects.h"

namespace opscope {
namespace {

Json frequency_json(const FrequencyRange& range) {
  return object({{"median_hz", range.median_hz}, {"min_hz", range.min_hz}, {"max_hz", range.max_hz}});
}

Json temperature_json(const TemperatureRange& range) {
  return object({{"sensor", or_null(range.sensor)},
                 {"first_celsius", range.first_celsius},
                 {"last_celsius", range.last_celsius},
                 {"max_celsius", range.max_celsius}});
}

Json energy_json(const EnergyUse& energy) {
  return object({{"meter", energy.meter},
                 {"covers", energy.is_of_device ? "device" : "package"},
                 {"watts", or_null(energy.watts)},
                 {"joules_per_run", or_null(energy.joules_per_run)}});
}

}  // namespace

Json conditions_json(const RunConditions& conditions) {
  const auto sample_json = [&](const ConditionSample& sample) {
    return object({{"time_ns", sample.time_ns - conditions.samples[0].time_ns},
                   {"frequency_hz", or_null(sample.frequency_hz)},
                   {"celsius", or_null(sample.celsius)},
                   {"joules", or_null(sample.joules)}});
  };
  return object({{"governor", or_null(conditions.governor)},
                 {"frequency", or_null(conditions.frequency, frequency_json)},
                 {"temperature", or_null(conditions.temperature, temperature_json)},
                 {"energy", or_null(conditions.energy, energy_json)},
                 {"samples", list(conditions.samples, sample_json)}});
}

}  // namespace opscope
