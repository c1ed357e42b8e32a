// The parts of the descriptor that have a file of their own in this folder.
#pragma once

#include "outside/runtimes/runtime.h"

namespace opscope::openvino {

extern const ModelFormat ir_format;

std::vector<Dialect> own_dialects();
Advice advice();
LayerMatching layer_matching();
TuningSupport tuning();
Result<Trace> read_counted_profile(const Finished& finished);

}  // namespace opscope::openvino
