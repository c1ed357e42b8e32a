#include "outside/accuracy/precision.h"

namespace opscope {

std::vector<ElementType> narrowest_types(const TimedModel& model, std::span<const Counterparts> groups,
                                         std::vector<int> Counterparts::* layers,
                                         std::span<const std::vector<ObservedTensor>> candidates) {
  std::vector<ElementType> of_layer(model.layers.size());
  const auto narrow = [](ElementType& narrowest, ElementType type) { narrowest = narrower(narrowest, type); };
  for (const LayerWork& work : model.work) narrow(of_layer[work.layers[0]], work.narrowest);
  std::vector<ElementType> types(groups.size(), ElementType::fp32);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const int layer : groups[group].*layers) {
      narrow(types[group], of_layer[layer]);
      // A table of embeddings shows that it is quantized only by the conversion that follows it.
      if (model.layers[layer].kind == Kind::quantize) narrow(types[group], ElementType::int8);
    }
    for (const ObservedTensor& tensor : candidates[group]) {
      if (tensor.is_real()) narrow(types[group], tensor.tensor.type);
    }
  }
  return types;
}

ReducedLayers reduced_layers(const std::array<std::vector<ElementType>, 2>& types) {
  std::array<ReducedLayers, 2> sides = {ReducedLayers{0}, ReducedLayers{1}};
  for (ReducedLayers& reduced : sides) {
    for (uint32_t layer = 0; layer < types[0].size(); ++layer) {
      const ElementType type = types[reduced.side][layer];
      if (bits_of(type) < bits_of(types[1 - reduced.side][layer])) reduced.types[layer] = type;
    }
  }
  return sides[sides[0].types.size() > sides[1].types.size() ? 0 : 1];
}

}  // namespace opscope
