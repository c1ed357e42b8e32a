// Gives rows the sums of the processor's counters.
#pragma once

#include "outside/analysis/breakdown.h"
#include "outside/analysis/counted_time.h"

namespace opscope {

// A sum is unknown unless every call was counted.
void add_counts(Breakdown& breakdown, const Trace& trace, const CountedTime& counted);

}  // namespace opscope
