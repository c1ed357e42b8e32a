// Merges some of a trace's sites into others, and frees their memory.
#pragma once

#include "outside/trace/trace.h"

namespace opscope {

// `kept_as` gives, for each site, the site that takes its calls. That is the site itself if it stays. The sites that
// stay keep their order, and get consecutive ids. Call this before split_by_shapes().
void merge_sites(Trace& trace, const std::vector<uint32_t>& kept_as);

}  // namespace opscope
