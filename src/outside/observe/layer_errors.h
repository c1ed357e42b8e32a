// Measures each layer's error, and the part of it that arises in the layer.
//
// Error flows downstream, so a second run gives the reference the other side's tensor after every layer. Each of its
// layers then has the same inputs as its counterpart, and the difference that remains is the layer's own.
#pragma once

#include "outside/accuracy/accuracy.h"
#include "outside/measure/progress.h"
#include "outside/observe/lockstep.h"

namespace opscope {

// Two workers that show their tensors.
struct ObservedSides {
  std::array<Worker, 2> workers;
  std::vector<std::string> examples;
  uint32_t worst_example = 0;  // Its outputs differ most, so it is not a blank one on which all tensors look alike.
  size_t reference = 0;        // the more precise side, whose tensors can hold the other's values
};

// Fills in each pair's error and correlation on the worst example.
Result<std::vector<TensorPair>> measured_on_worst_example(ObservedSides& sides, std::vector<TensorPair> pairs);

// Returns the pairs that remain when the misleading ones have been rejected.
Result<std::vector<TensorPair>> verified_pairs(ObservedSides& sides, TensorPairing pairing);

// Fills the layers, the worst one and the first NaN or infinity. A layer in a loop may have a pair for each iteration.
Result<Accuracy> measure_layer_errors(ObservedSides& sides, std::span<const TensorPair> pairs, size_t layer_count,
                                      const Progress& progress);

}  // namespace opscope
