// What each model did in one interval of a trace.
#pragma once

#include "outside/jobs/top/top.h"

namespace opscope {

// Counts the runs that ended after `from_ns` and by `until_ns`. Work outside any run is listed if there are no runs.
std::vector<ModelActivity> activity_in(Trace& trace, int64_t from_ns, int64_t until_ns);

}  // namespace opscope
