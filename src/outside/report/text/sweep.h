// A sweep's runs as one scaling table, in any format.
#pragma once

#include <span>

#include "outside/analysis/grouping.h"
#include "outside/jobs/run/sweep.h"
#include "outside/report/text/base/output.h"

namespace opscope {

std::string render(std::span<const SweptProfile> sweep, const View& view, const Output& output);

}  // namespace opscope
