// The result of `run --runtime all`, in any format.
#pragma once

#include "outside/analysis/grouping.h"
#include "outside/jobs/run/ranking.h"
#include "outside/report/text/base/output.h"

namespace opscope {

std::string render(const Ranking& ranking, const View& view, const Output& output);

}  // namespace opscope
