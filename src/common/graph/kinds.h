// Our kind for each runtime's own word for an operator.
#pragma once

#include <span>
#include <string_view>

#include "common/graph/graph.h"

namespace opscope {

// For the types of ONNX, of each runtime and kernel library, and of the built-in models.
Kind kind_of_type(std::string_view type);

// Also tells a depthwise convolution from others, where `inputs` has its weights.
Kind kind_of_layer(const Layer& layer, std::span<const Tensor> inputs);

// The position of the weights, or of the second factor, among the inputs of a convolution or product.
size_t weights_position(std::string_view type);

}  // namespace opscope
