// Finds the layers that one side computes with fewer bits than the other.
#pragma once

#include <map>

#include "common/base/observed.h"
#include "outside/diff/alignment.h"

namespace opscope {

// For each group, the narrowest type that one side has for its weights, its arithmetic or its output.
std::vector<ElementType> narrowest_types(const TimedModel& model, std::span<const Counterparts> groups,
                                         std::vector<int> Counterparts::* layers,
                                         std::span<const std::vector<ObservedTensor>> candidates);

struct ReducedLayers {
  size_t side = 1;                        // the one that has fewer bits in more layers, or else B
  std::map<uint32_t, ElementType> types;  // its narrowest type, in each layer where it has fewer bits
};

ReducedLayers reduced_layers(const std::array<std::vector<ElementType>, 2>& types);

}  // namespace opscope
