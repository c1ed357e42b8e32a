// Reads the spans of one of opscope's own traces into lanes and runs.
#pragma once

#include <set>

#include "common/tracefile/reader.h"
#include "outside/trace/trace.h"

namespace opscope {

using FailedRuns = std::set<std::pair<uint32_t, uint64_t>>;  // the thread and the start of each

// The trace must have its records already. Returns, for each site, the site that takes its calls: the first that is
// equal to it, or 0 if it marks runs.
std::vector<uint32_t> read_lanes(Trace& trace, const tracefile::Contents& contents, PageReleaser& pages,
                                 const FailedRuns& failures);

}  // namespace opscope
