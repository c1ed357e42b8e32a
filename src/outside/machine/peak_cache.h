// This machine with its peaks, which are measured once and kept in the user's cache.
#pragma once

#include <optional>

#include "common/tracefile/records.h"

namespace opscope {

std::optional<Peaks> cached_peaks();

struct FreshPeaks {
  Peaks peaks;
  bool busy = false;  // other programs were running, so the peaks may be low and were not kept
};

Result<FreshPeaks> measure_and_cache_peaks();

}  // namespace opscope
