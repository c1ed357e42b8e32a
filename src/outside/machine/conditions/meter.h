// Keeps a bounded series of the machine's frequency, temperature and energy. It only reads, and changes no setting.
#pragma once

#include <functional>

#include "common/tracefile/clock.h"
#include "common/tracefile/records.h"
#include "outside/machine/conditions/energy.h"
#include "outside/machine/conditions/frequency.h"
#include "outside/machine/conditions/temperature.h"

namespace opscope {

class ConditionsMeter {
 public:
  static constexpr size_t most_samples = 1000;

  // Returns the core that is doing the work or has just done it, if there is one.
  using CoreFinder = std::function<std::optional<int>()>;

  // Finds the sensors, and takes a first sample, which has no frequency. `root` is the folder that holds /sys.
  explicit ConditionsMeter(CoreFinder working_core, const Path& root = "/", std::function<int64_t()> clock = now_ns);

  // When the next sample should be taken. It is INT64_MAX if the machine has no sensors.
  int64_t due_ns() const { return due_ns_; }
  void sample_if_due();

  // Takes a last sample. The result is empty if nothing could be read.
  std::optional<Conditions> finish() &&;

 private:
  // Keeps the reading of some sensors to a small share of the time, however slow they are.
  struct Pace {
    int64_t due_ns = 0;
    int64_t last_cost_ns = 0;

    void note_reading(int64_t start_ns, int64_t end_ns);
  };

  ConditionSample read(bool with_frequency, bool with_energy);
  std::optional<double> read_hottest();
  void keep(const ConditionSample& sample);

  CoreFinder working_core_;
  std::function<int64_t()> clock_;
  FrequencyReader frequencies_;
  std::vector<TemperatureSensor> sensors_;
  std::unique_ptr<EnergyMeter> energy_;

  Conditions conditions_;
  std::optional<double> highest_celsius_;
  Pace pace_;
  Pace energy_pace_;  // A battery's gauge is on a slow bus, and must not hold up the other sensors.
  int64_t due_ns_ = INT64_MAX;
  int64_t slot_ns_ = 1;  // One sample is kept for each slot of time.
};

}  // namespace opscope
