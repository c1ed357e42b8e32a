// Changes what counts as one call, or as one site.
#pragma once

#include "outside/trace/trace.h"

namespace opscope {

// An operator or scope that is the only child of one with the same name is the same call, as in
// PyTorch, where an operator often calls its own other overload. The lanes must be in order.
void merge_same_calls(Trace& trace);

// Gives each operator that is no node of a model a site for each of the shapes that it was called with.
void split_by_shapes(Trace& trace);

}  // namespace opscope
