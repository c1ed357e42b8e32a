// The frequency, temperature and energy of the machine while the model ran.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

struct FrequencyRange {
  int64_t median_hz = 0;
  int64_t min_hz = 0;
  int64_t max_hz = 0;
};

struct TemperatureRange {
  std::string sensor;
  double first_celsius = 0;
  double last_celsius = 0;
  double max_celsius = 0;
};

// All that the meter covers counts, including its idle power and other programs' work.
struct EnergyUse {
  std::string meter;
  bool is_of_device = false;  // A battery's gauge covers the whole device, and other meters the processor's packages.
  // Both are unknown unless runs filled enough of the time between the meter's readings.
  std::optional<double> watts;
  std::optional<double> joules_per_run;  // of the mean counted run
};

struct RunConditions {
  std::string governor;
  std::optional<FrequencyRange> frequency;
  std::optional<TemperatureRange> temperature;
  std::optional<EnergyUse> energy;
  std::vector<ConditionSample> samples;  // as condition_samples() gives them
};

// The trace's samples in order of time, without impossible values. If the trace has runs, a frequency is kept only if
// it was read during one or just after it.
std::vector<ConditionSample> condition_samples(const Trace& trace);

// Empty if no sensor could be read.
std::optional<RunConditions> conditions_of(const Trace& trace, Counting counting);

}  // namespace opscope
