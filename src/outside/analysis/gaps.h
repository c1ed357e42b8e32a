// Looks at the time between operators: whether it is most of the runs and why, and which kernels multiply in it.
#pragma once

#include "outside/analysis/breakdown.h"
#include "outside/analysis/counted_time.h"

namespace opscope {

// Empty if operators cover at least half of the runs, or if a runtime's usual overhead explains the rest. The breakdown
// must have its rows and its times.
std::optional<GapCause> cause_of_gaps(const Trace& trace, const Breakdown& breakdown, Counting counting);

// Sets `has_uncounted_work` in the row of each kernel that multiplies on the host, in a counted run but in no operator.
void mark_kernels_in_gaps(std::vector<Row>& rows, const Trace& trace, const CountedTime& counted);

}  // namespace opscope
