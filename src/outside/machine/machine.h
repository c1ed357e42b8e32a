// What this machine is, and how busy.
#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "common/tracefile/records.h"

namespace opscope {

Machine describe_machine();

// The processors that this process may run on.
std::vector<int> allowed_cores();

// From this share of other load on, times are not to be trusted.
inline constexpr double busy_load = 0.2;

// Watches those processors from its construction on.
class LoadMeter {
 public:
  LoadMeter();

  // The share of their time that went to anything but this process and `workers_cpu_ns`, the hypervisor included. Empty
  // when too little time has passed for the kernel's hundredths of a second to tell.
  std::optional<double> other_load(int64_t workers_cpu_ns) const;

 private:
  struct Ticks {
    int64_t busy = 0;
    int64_t total = 0;
  };
  static Ticks read();

  Ticks start_;
  std::clock_t our_start_ = std::clock();
};

}  // namespace opscope
