// The tables of what --sample found.
#pragma once

#include <span>

#include "outside/analysis/breakdown.h"
#include "outside/report/text/base/table.h"

namespace opscope {

// The instructions and the main function of each of the rows that has samples.
Table code_table(const Breakdown& breakdown, std::span<const Row> rows);

// The functions with the most time outside operators, and then the rest and the profiler's own cost. `whole_ns` is
// what their shares are of.
Table outside_table(const SamplingSums& sums, int64_t whole_ns, size_t limit);

}  // namespace opscope
