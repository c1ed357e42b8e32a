// Measures this machine's peaks: the most MACs and the most bytes per second that it can reach.
#pragma once

#include "common/base/result.h"
#include "common/tracefile/records.h"

namespace opscope {

struct FreshPeaks {
  Peaks peaks;
  bool busy = false;  // Other programs were using the cores, so the peaks may be too low and must not be cached.
};

// Measures the machine's `used_cores`, which takes about a second: one thread on the fastest of them, and then as many
// threads as they and the CPU quota allow.
Result<FreshPeaks> measure_peaks(const Machine& machine);

}  // namespace opscope
