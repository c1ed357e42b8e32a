// The parts of the descriptor that have a file of their own in this folder.
#pragma once

#include "outside/runtimes/runtime.h"

namespace opscope::litert {

std::vector<Dialect> own_dialects();
Advice advice();
LayerMatching layer_matching();
TuningSupport tuning();
Observing observing();

}  // namespace opscope::litert
