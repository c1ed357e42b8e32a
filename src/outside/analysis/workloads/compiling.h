// The time that a runtime spent compiling a model while it was asked to run it. That is start-up, and no latency.
#pragma once

#include <set>
#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

std::vector<Compilation> find_compilations(const Trace& trace);

// The indices of the runs that are warm-up because they compiled. There are none if every run compiled, since a report
// needs runs. A warning then says so.
std::set<size_t> compiling_runs(const Trace& trace);

}  // namespace opscope
