// Gives a tree to a trace whose only frames are the ranges that its program marked.
#pragma once

#include "outside/trace/trace.h"

namespace opscope {

// Gives each operator a separate site for each path of ranges around its calls. That multiplies a report's rows, so
// only `--by block` does it. A trace that has modules or a source model is left as it is.
void split_by_ranges(Trace& trace);

}  // namespace opscope
