// What this machine is, and how busy.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/tracefile/records.h"

namespace opscope {

Machine describe_machine();

// The processors that this process may run on.
std::vector<int> allowed_cores();

// Watches those processors from its construction on.
class LoadMeter {
 public:
  LoadMeter();

  // The share of their time that went to anything but `our_cpu_ns`, the hypervisor included. Empty
  // when too little time has passed for the kernel's hundredths of a second to tell.
  std::optional<double> other_load(int64_t our_cpu_ns) const;

 private:
  struct Ticks {
    int64_t busy = 0;
    int64_t total = 0;
  };
  static Ticks read();

  Ticks start_;
};

}  // namespace opscope
