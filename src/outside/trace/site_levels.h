// The level of each site, for loops over all spans. A Site is large, so reading it for each span would miss the cache.
#pragma once

#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

inline std::vector<Level> levels_of_sites(const Trace& trace) {
  std::vector<Level> levels;
  levels.reserve(trace.sites.size());
  for (const Site& site : trace.sites) levels.push_back(site.level);
  return levels;
}

}  // namespace opscope
