// Reads the sizes of the processor's data caches from /sys.
#pragma once

#include <vector>

#include "common/base/files.h"
#include "common/base/peaks.h"

namespace opscope {

// One entry for each level of cache that these cores have, starting with L1. The rates are left at 0. If the
// kernel does not describe the caches, they are those that such cores usually have, or else there are none.
std::vector<MemoryPeak> find_caches(const std::vector<int>& cores, const Path& root = "/");

}  // namespace opscope
