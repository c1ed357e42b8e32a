// The kinds and MACs of PyTorch's operators, from their names and inputs alone.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "common/graph/graph.h"

namespace opscope::torch {

ElementType element_type(size_t scalar_type);  // a c10::ScalarType

Kind kind_of(std::string_view type);

// Whether its calls multiply, themselves or through the operators that they call.
bool counts_macs(std::string_view type);

// 0 for an operator that does not multiply, or that leaves it all to others. Empty when the shapes
// do not tell, as with packed weights.
std::optional<int64_t> count_macs(std::string_view type, std::span<const Tensor> inputs,
                                  std::span<const Argument> arguments);

bool is_depthwise(std::string_view type, std::span<const Tensor> inputs);

}  // namespace opscope::torch
