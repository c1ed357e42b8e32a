// What a layer costs: its multiply-adds, and the bytes that it must move.
#pragma once

#include <optional>
#include <span>

#include "common/graph/graph.h"

namespace opscope {

// The model's own count: convolutions and matrix products, without bias or shortcuts. It is 0 for
// other layers, and empty when the shapes are unknown or do not fit the layer.
std::optional<int64_t> count_macs(const Layer& layer, std::span<const Tensor> inputs);

struct Traffic {
  int64_t bytes = 0;
  int64_t written_bytes = 0;  // of those
};

// The least that an operator of the runtime's `type` must move: each input read once, as far as it is
// needed, and each output written once. Empty when a size is unknown, or for a type such as Reshape
// that may or may not copy. `layer`, which may be null, gives a convolution's or a pool's strides.
// Tensors that the node leaves out must not be passed.
std::optional<Traffic> count_bytes(std::string_view type, const Layer* layer, std::span<const Tensor> inputs,
                                   std::span<const Tensor> outputs);

}  // namespace opscope
