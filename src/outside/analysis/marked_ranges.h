// The ranges that a program marks itself, and the limit on how many of their names a report lists.
#pragma once

#include "outside/trace/trace.h"

namespace opscope {

inline constexpr size_t most_range_names = 50'000;

bool is_marked_range(const Site& site);

// A program may give each request a range with a name of its own, and a row for each name would take gigabytes. So only
// the `most` names with the most counted time keep their sites. The calls of the others move to a shared site, a
// warning says so, and the trace's sites get new ids.
void fold_range_names(Trace& trace, Counting counting, size_t most = most_range_names);

}  // namespace opscope
