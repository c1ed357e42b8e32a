// A sweep's runs as one scaling table, in any format.
#pragma once

#include <span>

#include "outside/analysis/grouping.h"
#include "outside/jobs/run/sweep.h"
#include "outside/report/text/base/table.h"

namespace opscope {

std::string render(std::span<const SweptProfile> sweep, const View& view, const Output& output);

Table sweep_csv_table(std::span<const SweptProfile> sweep);

// Each point's tree of blocks, under a line that names the point.
std::string trees_of_blocks(std::span<const SweptProfile> sweep, const View& view, const Output& output);

}  // namespace opscope
