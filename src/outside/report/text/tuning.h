// What `tune` found, in any format.
#pragma once

#include <string>

#include "outside/jobs/tune/tune.h"
#include "outside/report/text/base/output.h"

namespace opscope {

std::string render(const Tuning& tuning, const Output& output);

}  // namespace opscope
