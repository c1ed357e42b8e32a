// Processes and threads define sites on their own, so one site can have several ids.
#pragma once

#include <cstdint>
#include <vector>

#include "common/tracefile/records.h"

namespace opscope {

// `sites` is by id. Returns for each id the lowest one of the same site, and gives parents those ids.
// Models, and the nodes of graphs, are never the same.
std::vector<uint32_t> merge_same_sites(std::vector<Site>& sites);

}  // namespace opscope
