// Recognises the steps of a language model from the shapes that ran.
#pragma once

#include "outside/trace/trace.h"

namespace opscope {

// Fills Trace::steps, and sets the phase and the size of each run that is one step. The size is in tokens: those of a
// prompt or a source, or the context of a decoding step. Each site that ran in a step gets a copy for each phase, so
// that every row belongs to one phase.
void find_steps(Trace& trace);

}  // namespace opscope
