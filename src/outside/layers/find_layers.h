// Finds the source layers and the costs of a finished trace's operators, by asking the runtime's descriptor.
#pragma once

#include "outside/runtimes/runtime.h"

namespace opscope {

// Matches the operators of a model that `run` or `compare` measured to its layers. The result is empty if the
// runtime's descriptor has no `layers.of_run`.
FoundLayers find_layers(const Runtime& runtime, const MeasuredModel& measured);

// Does the same for the models that a recorded program loaded. It needs only the trace, which holds their graphs.
FoundLayers find_recorded_layers(const Trace& trace);

// The sites of the recorded models that ran, and whose layers would be known if the trace had their files.
std::vector<uint32_t> models_without_file(const Trace& trace);

}  // namespace opscope
