// One interval of `opscope top`, as a screen or as a line.
#pragma once

#include <string>

#include "outside/jobs/top/top.h"
#include "outside/report/text/base/output.h"

namespace opscope {

// It has at most `height` lines. The hot spots make way first.
std::string top_screen(const TopFrame& frame, size_t height, const Output& output);

std::string top_line(const TopFrame& frame);

}  // namespace opscope
