// How well operators and kernels keep their threads at work.
#pragma once

#include "outside/analysis/breakdown.h"
#include "outside/analysis/counted_time.h"

namespace opscope {

// Each parallel region belongs to the innermost operator, and the innermost kernel, that it ran in.
void add_parallelism(std::vector<Row>& rows, const Trace& trace, const CountedTime& counted);

}  // namespace opscope
