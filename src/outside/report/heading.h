// The lines above a profile's tables: what ran, its latency, its start-up and its memory.
#pragma once

#include <string>

#include "outside/jobs/summarise.h"
#include "outside/report/output.h"

namespace opscope {

std::string heading(const Profile& profile, Detail detail, const Output& output);

}  // namespace opscope
