// Measures how much of some cores other programs are using.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/base/warning.h"
#include "outside/machine/core_list.h"

namespace opscope {

// When other programs use this share of the cores or more, timings should not be trusted.
inline constexpr double busy_load = 0.2;

// Time summed over some cores. It is either a reading or the difference of two readings.
struct CoreTime {
  int64_t total_ns = 0;   // Busy or idle.
  int64_t others_ns = 0;  // Used by other processes, or taken by the hypervisor.

  // The difference of two readings. The CPU time that our workers used between them is subtracted from `others_ns`.
  CoreTime since(const CoreTime& earlier, int64_t workers_cpu_ns) const {
    return {total_ns - earlier.total_ns, others_ns - earlier.others_ns - workers_cpu_ns};
  }

  CoreTime& operator+=(const CoreTime& more) {
    total_ns += more.total_ns;
    others_ns += more.others_ns;
    return *this;
  }

  // Returns others_ns / total_ns. The result is empty if less than 0.2 s was measured, because the kernel counts only
  // in hundredths of a second.
  std::optional<double> share_of_others(size_t cores) const;
};

CoreTime read_core_time(const std::vector<int>& cores);

// Measures other programs' use of the cores since the meter was constructed.
class LoadMeter {
 public:
  explicit LoadMeter(std::vector<int> cores = allowed_cores()) : cores_(std::move(cores)) {}

  // The share of the cores that went to anything other than this process and its workers, which used `workers_cpu_ns`.
  std::optional<double> other_load(int64_t workers_cpu_ns) const;

 private:
  std::vector<int> cores_;
  CoreTime start_ = read_core_time(cores_);
};

// `other_load` is the share of the cores that other programs used during a measurement.
void warn_if_busy(Warnings& warnings, std::optional<double> other_load);

}  // namespace opscope
