// The slowest runs and their causes, as text, Markdown or CSV.
#pragma once

#include <span>
#include <string>

#include "outside/analysis/sections/slowest.h"
#include "outside/report/text/base/output.h"

namespace opscope {

std::string render(std::span<const SlowRun> runs, const Output& output);

}  // namespace opscope
