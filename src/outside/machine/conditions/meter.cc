#include "outside/machine/conditions/meter.h"

#include <algorithm>
#include <utility>

#include "common/base/units.h"

namespace opscope {
namespace {

constexpr int64_t shortest_interval_ns = 100 * millisecond_ns;
constexpr int64_t interval_over_cost = 200;

// These samples are never thinned out, because they show the machine before it has heated.
constexpr size_t first_samples = 32;

}  // namespace

// A preemption makes one reading look slow, so it takes two slow ones to lengthen the interval.
void ConditionsMeter::Pace::note_reading(int64_t start_ns, int64_t end_ns) {
  const int64_t earlier_cost_ns = std::exchange(last_cost_ns, end_ns - start_ns);
  due_ns = end_ns + std::max(shortest_interval_ns, interval_over_cost * std::min(earlier_cost_ns, last_cost_ns));
}

ConditionsMeter::ConditionsMeter(CoreFinder working_core, const Path& root, std::function<int64_t()> clock)
    : working_core_(std::move(working_core)),
      clock_(std::move(clock)),
      frequencies_(root),
      sensors_(processor_sensors(root)),
      energy_(find_energy_meter(root)) {
  if (energy_) conditions_.energy_source = energy_->name();
  if (frequencies_.exists() || !sensors_.empty() || energy_) keep(read(false, true));
}

void ConditionsMeter::sample_if_due() {
  if (const int64_t time_ns = clock_(); time_ns >= due_ns_) keep(read(true, time_ns >= energy_pace_.due_ns));
}

std::optional<Conditions> ConditionsMeter::finish() && {
  if (conditions_.samples.empty()) return std::nullopt;
  conditions_.samples.push_back(read(true, true));
  std::erase_if(conditions_.samples, [](const ConditionSample& sample) {
    return !sample.frequency_hz && !sample.celsius && !sample.joules;
  });
  if (conditions_.samples.empty() && conditions_.governor.empty()) return std::nullopt;
  return std::move(conditions_);
}

// The frequency is read first and the time right after it, because a core that has stopped working soon slows down.
ConditionSample ConditionsMeter::read(bool with_frequency, bool with_energy) {
  const int64_t start_ns = clock_();
  const std::optional<int> core = with_frequency && frequencies_.exists() ? working_core_() : std::nullopt;
  ConditionSample sample{.frequency_hz = core ? frequencies_.hertz(*core) : std::nullopt};
  sample.time_ns = clock_();
  if (core && conditions_.governor.empty()) conditions_.governor = frequencies_.governor(*core);
  sample.celsius = read_hottest();
  const int64_t end_ns = clock_();
  pace_.note_reading(start_ns, end_ns);
  due_ns_ = pace_.due_ns;
  if (energy_ && with_energy) {
    sample.joules = energy_->read(end_ns);
    energy_pace_.note_reading(end_ns, clock_());
  }
  return sample;
}

std::optional<double> ConditionsMeter::read_hottest() {
  std::optional<double> hottest;
  for (const TemperatureSensor& sensor : sensors_) {
    const std::optional<double> celsius = sensor.celsius();
    hottest = std::max(hottest, celsius);
    if (celsius <= highest_celsius_) continue;
    highest_celsius_ = celsius;
    conditions_.temperature_source = sensor.name;
  }
  return hottest;
}

// A slot keeps its first sample, unless a later one has more values. When the series is full, the slots are widened.
void ConditionsMeter::keep(const ConditionSample& sample) {
  std::vector<ConditionSample>& samples = conditions_.samples;
  const auto add = [&](const ConditionSample& next) {
    const auto values = [](const ConditionSample& one) {
      return std::pair(one.joules.has_value(), one.frequency_hz.has_value());
    };
    if (samples.size() <= first_samples || next.time_ns / slot_ns_ != samples.back().time_ns / slot_ns_) {
      samples.push_back(next);
    } else if (values(next) > values(samples.back())) {
      samples.back() = next;
    }
  };
  add(sample);
  while (samples.size() >= most_samples) {
    slot_ns_ = 2 * std::max(slot_ns_, shortest_interval_ns);
    for (const ConditionSample& kept : std::exchange(samples, {})) add(kept);
  }
}

}  // namespace opscope
