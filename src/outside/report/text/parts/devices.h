// The tables of a profile's devices and ranks, for text and Markdown.
#pragma once

#include "outside/analysis/grouping.h"
#include "outside/jobs/report/summarise.h"
#include "outside/report/text/base/table.h"

namespace opscope {

// One row for each device: its busy time, its kernels and copies, and how long work waited in its queues.
Table devices_table(const Profile& profile);

// One row for each rank of a distributed job, with its mean times for one run.
Table ranks_table(std::span<const RankUse> ranks);

// The operators with the most time on a device, at most `limit` of them. Work that no operator launched, such as a
// graph's kernels, is ranked among them.
Table device_time_table(const Breakdown& breakdown, size_t limit);

// The operators grouped `by`, and ranked by their time on a device. Groups after the first `limit` are summed in one
// row.
Table device_groups_table(const Breakdown& breakdown, GroupBy by, size_t limit);

// The roofline of the operators that have a bound and the most time on a device, at most `limit` of them.
Table device_roofline_table(const Breakdown& breakdown, size_t limit);

}  // namespace opscope
