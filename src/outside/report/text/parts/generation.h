// The lines of a heading that give a language model's speed.
#pragma once

#include "outside/report/text/parts/heading.h"

namespace opscope {

void add_generation(std::vector<Line>& all, const Profile& profile);

}  // namespace opscope
