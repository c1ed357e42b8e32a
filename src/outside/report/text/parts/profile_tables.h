// The tables of a profile. Those for text and Markdown give times for one run. The CSV table gives sums over all runs.
#pragma once

#include <span>

#include "outside/analysis/grouping.h"
#include "outside/analysis/models.h"
#include "outside/analysis/sections/liveness.h"
#include "outside/report/text/base/table.h"

namespace opscope {

// The time of each kind of operator, in at most `limit` rows, followed by the unattributed time.
Table kinds_table(const Breakdown& breakdown, size_t limit, Level level = Level::op);

// The calls and total times of one or more rows outside the runs. Those after the first `limit` are summed in one line.
Table outside_runs_table(const Breakdown& breakdown, std::span<const Row> rows, size_t limit);

Table hottest_table(const Breakdown& breakdown, std::span<const Row> rows);
Table statistics_table(const Breakdown& breakdown, std::span<const Row> rows);
Table roofline_table(const Breakdown& breakdown, std::span<const Row> rows);
Table varying_shapes_table(const Breakdown& breakdown, std::span<const Row> rows);
Table threads_table(const Breakdown& breakdown, std::span<const Row> rows);
Table models_table(const Breakdown& breakdown, std::span<const ModelRuns> models);
Table counters_table(const Breakdown& breakdown, std::span<const Row> rows);
Table alive_table(const TensorMemory& memory);
Table groups_table(const Breakdown& breakdown, std::span<const Row> rows, GroupBy by);
Table csv_table(const Breakdown& breakdown, std::span<const Row> rows);

// The first `shown` rows, followed by one that sums all the others.
std::vector<Row> with_rest(std::span<const Row> rows, size_t shown);

// The title of a column that lists rows of this level, such as "OPERATOR".
std::string column_title(Level level);
std::string column_title(GroupBy by);

double per_run(int64_t sum, const Breakdown& breakdown);

// The row's name in a table. An operator inside a module is named after the module, and the TYPE column shows its type.
std::string label(const Row& row, const Breakdown& breakdown);

// The row's MACs in one run: "-" if it has none, and "?" if they are unknown.
std::string macs_cell(const Row& row, const Breakdown& breakdown);

// The row's share of its roofline bound, or "?".
std::string of_peak(const Row& row);

// Whether any operator has a bound from a device's peaks.
bool has_device_bounds(const Breakdown& breakdown);

// The time of all kernels and copies on devices.
int64_t device_work_ns(const Breakdown& breakdown);

// What the shares in a table of statistics are shares of. A profile of a device has several wholes, so there the
// column's title says which.
struct ShareBase {
  std::string title;
  int64_t ns = 0;

  std::string share(double part_ns) const;
};
ShareBase share_base(const Breakdown& breakdown, Level level);

// `ns` as a percentage of all the time at `level`.
std::string share_of(double ns, const Breakdown& breakdown, Level level = Level::op);

}  // namespace opscope
