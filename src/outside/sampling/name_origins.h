// Names the native functions that allocated, from their libraries' files.
#pragma once

#include <vector>

#include "common/tracefile/memory_records.h"

namespace opscope {

// Fills in the names that can be found, and returns the origins that it has changed.
std::vector<AllocationOrigin> name_origins(std::vector<AllocationOrigin>& origins);

}  // namespace opscope
