// The lines of a profile's heading on the machine's frequency, temperature and energy.
#pragma once

#include "outside/report/text/parts/heading.h"

namespace opscope {

// Adds nothing if no sensor could be read.
void add_conditions(std::vector<Line>& lines, const Profile& profile);

}  // namespace opscope
