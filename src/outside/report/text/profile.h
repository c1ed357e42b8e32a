// A profile, in any format.
#pragma once

#include <string>

#include "outside/analysis/grouping.h"
#include "outside/jobs/report/summarise.h"
#include "outside/report/text/base/output.h"

namespace opscope {

std::string render(const Profile& profile, const View& view, Detail detail, const Output& output);

}  // namespace opscope
