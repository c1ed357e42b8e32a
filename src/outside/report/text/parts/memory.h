// The lines and tables that describe a program's memory.
#pragma once

#include "outside/report/text/base/table.h"
#include "outside/report/text/parts/heading.h"

namespace opscope {

// Adds the heading's lines for resident memory and for the heap.
void add_memory(std::vector<Line>& lines, const Profile& profile, Detail detail);

// Lists the first `limit` of the rows by what they allocate, with the operators that they call.
Table allocations_table(const Breakdown& breakdown, std::vector<Row> rows, size_t limit);

// `whole_bytes` includes the holders that are not in the list.
Table holders_table(std::string title, const std::vector<Holder>& holders, int64_t whole_bytes, size_t limit);

}  // namespace opscope
