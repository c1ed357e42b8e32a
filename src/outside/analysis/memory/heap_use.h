// Gives each allocation to the operator, range or function that made it.
#pragma once

#include "outside/analysis/breakdown.h"

namespace opscope {

// Fills Breakdown::heap and each row's `allocated`, if the trace has allocations.
void add_heap_use(Breakdown& breakdown, const Trace& trace, Counting counting);

// Such as "remember (server.py:12)", or "fc1, for handle (server.py:20)".
std::string describe(const Holder& holder);

}  // namespace opscope
