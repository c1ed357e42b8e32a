// The data caches of the cores that we may run on.
#pragma once

#include <vector>

#include "common/base/peaks.h"

namespace opscope {

// Nearest first, with names, sizes and copies but no rates. Empty where the kernel does not say.
std::vector<MemoryPeak> find_caches();

}  // namespace opscope
