// The record that describes the machine on which a trace was made, and its parts. The rules of records.h apply.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/peaks.h"

namespace opscope {

// How a cgroup's CPU quota was enforced during a measurement or a recording. In each period, the cgroup's threads may
// use `quota` times the period in CPU time. The kernel then throttles them: it stops them until the next period.
struct Throttling {
  double quota = 0;  // in cores
  int64_t period_ns = 0;
  int64_t elapsed_ns = 0;
  int64_t periods = 0;  // The periods in which the cgroup had threads to run.
  int64_t throttled_periods = 0;
  int64_t throttled_ns = 0;  // Summed over the cores, so it can exceed `elapsed_ns`.

  void fields(auto& field) {
    field(1, quota), field(2, period_ns), field(3, elapsed_ns), field(4, periods), field(5, throttled_periods);
    field(6, throttled_ns);
  }
};

// The number of threads that can be kept busy on `cores` cores under a CPU quota. A part of a core counts as one.
inline int cores_within_quota(int cores, std::optional<double> quota) {
  return quota > 0 && quota < cores ? static_cast<int>(std::ceil(*quota)) : cores;
}

// The cores of one kind, on a processor that may have several kinds.
struct Cluster {
  std::string name;  // Such as "Cortex-A76".
  std::vector<int> cores;
  std::optional<int64_t> max_frequency_hz;
  std::optional<Peaks> peaks;

  void fields(auto& field) { field(1, name), field(2, cores), field(3, max_frequency_hz), field(4, peaks); }
};

// What the machine's sensors read at one moment between two runs. A sensor that cannot be read gives no value.
struct ConditionSample {
  int64_t time_ns = 0;  // On the clock of RunSample::start_ns.
  std::optional<int64_t> frequency_hz;
  std::optional<double> celsius;
  std::optional<double> joules;  // Used since the first sample.

  void fields(auto& field) { field(1, time_ns), field(2, frequency_hz), field(3, celsius), field(4, joules); }
};

// The state of the machine during a measurement.
struct Conditions {
  std::string governor;
  std::string temperature_source;  // The thermal zone that was read.
  std::string energy_source;       // The meter that was read.
  std::vector<ConditionSample> samples;

  void fields(auto& field) {
    field(1, governor), field(2, temperature_source), field(3, energy_source), field(4, samples);
  }
};

// A later Machine record replaces an earlier one.
struct Machine {
  static constexpr uint32_t record_type = 6;
  std::string processor;
  std::string architecture;
  std::string kernel;
  int cores = 0;  // The cores that the process may run on, whatever its quota.
  int64_t memory_bytes = 0;
  std::optional<Peaks> peaks;
  std::optional<double> cpu_quota;       // The tightest quota of the process's cgroups, in cores.
  std::optional<Throttling> throttling;  // Set by `run` and `record`, if there is a quota.
  std::vector<Cluster> clusters;         // The fastest first.
  std::vector<int> used_cores;           // The cores that the work was confined to, and that `peaks` are for.
  std::optional<double> timer_tick_ns;   // The step of the clock that times spans.
  std::optional<Conditions> conditions;

  void fields(auto& field) {
    field(1, processor), field(2, architecture), field(3, kernel), field(4, cores), field(5, memory_bytes);
    field(6, peaks), field(7, cpu_quota), field(8, throttling), field(9, clusters), field(10, used_cores);
    field(11, timer_tick_ns), field(12, conditions);
  }
};

}  // namespace opscope
