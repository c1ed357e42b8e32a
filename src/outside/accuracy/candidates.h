// Sorts the tensors of an observed run into the aligned layers, and lists those that could be a layer's output.
#pragma once

#include "outside/accuracy/observed_model.h"
#include "outside/accuracy/pairing.h"
#include "outside/diff/alignment.h"

namespace opscope {

// For each group, its last few tensors on one side, the likeliest to be its output first. A tensor that is quantized
// or cast to fewer bits is listed only in that form, which is the one that later layers get.
std::vector<std::vector<ObservedTensor>> candidates_of(const ObservedModel& side, std::span<const Counterparts> groups,
                                                       std::vector<int> Counterparts::* layers);

// Adds to each pair of nodes in a loop's body a pair for each later iteration, and sorts them all as `reference` runs.
std::vector<TensorPair> with_later_iterations(std::vector<TensorPair> pairs, const std::array<ObservedModel, 2>& listed,
                                              size_t reference);

}  // namespace opscope
