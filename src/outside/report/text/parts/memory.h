// The lines and tables that describe a program's memory.
#pragma once

#include "outside/report/text/base/table.h"
#include "outside/report/text/parts/heading.h"

namespace opscope {

// Adds the heading's lines for resident memory and for the heap.
void add_memory(std::vector<Line>& lines, const Profile& profile, Detail detail);

// Lists the first `limit` of the rows by what they allocate, with the operators that they call.
Table allocations_table(const Breakdown& breakdown, std::vector<Row> rows, size_t limit);

// Those who held the peak, and those who held memory at the end. One table serves if they are the same.
std::vector<Table> holders_tables(const Profile& profile, size_t limit);

}  // namespace opscope
