// A source layer's MACs from the shapes that the optimized operator ran with. It serves where the
// model cannot be run again unoptimized, and where shapes change from run to run.
#pragma once

#include <optional>

#include "outside/analysis/executed.h"
#include "outside/analysis/source_index.h"

namespace opscope {

// The layer's inputs as the file gives them. Weights are followed back through their quantization.
std::vector<Tensor> source_inputs(const Graph& graph, const Layer& layer);

// `layers` are those of the operator, the principal one first. Empty when the shapes do not tell.
std::optional<int64_t> macs_as_executed(const SourceIndex& source, const std::vector<int>& layers, const Site& site,
                                        const Shapes& shapes);

}  // namespace opscope
