// Sums the samples of --sample: for each row, and for the time outside operators.
#pragma once

#include "outside/analysis/breakdown.h"

namespace opscope {

// Fills Row::code and Breakdown::sampling. It does nothing if the trace has no samples.
void add_sampled_code(Breakdown& breakdown, const Trace& trace, Counting counting);

// Gives thread figures to the rows whose pool has no spans. They are too rough for findings to rest on.
void add_sampled_parallelism(Breakdown& breakdown);

// Sums the lines of each function. Each result has its function's line with the most time.
std::vector<OutsideCode> by_function(const std::vector<OutsideCode>& lines);

}  // namespace opscope
