// Finds the few layers of a quantized model that are worth leaving in float.
//
// A layer's own error does not say how much of it reaches the output. So each choice is tried: the float model computes
// the chosen layers from the quantized model's inputs, and the quantized model goes on from those results.
#pragma once

#include "outside/accuracy/precision.h"
#include "outside/observe/all_outputs.h"
#include "outside/observe/layer_errors.h"

namespace opscope {

struct FloatChoice {
  std::vector<uint32_t> layers;  // the most useful first; empty if no few layers help much
  double expected_error = 0;     // the outputs' largest relative error on any example, with `layers` in float
  bool has_tried_any = false;
};

// `outputs` are those of the runs that nothing observed. They must have an error.
Result<FloatChoice> search_float_layers(ObservedSides& sides, std::span<const TensorPair> pairs,
                                        const ReducedLayers& reduced, std::span<const LayerError> errors,
                                        const AllOutputs& outputs, const Progress& progress);

}  // namespace opscope
