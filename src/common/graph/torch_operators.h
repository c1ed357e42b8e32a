// The kinds and MACs of PyTorch's operators, from their names and inputs alone.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "common/graph/clues.h"
#include "common/graph/graph.h"

namespace opscope::torch {

ElementType element_type(size_t scalar_type);  // converts a c10::ScalarType

// Whether the type is an event that PyTorch reports around code that torch.compile made.
bool is_compiled(std::string_view type);

Kind kind_of(std::string_view type);

// Whether the type is listed as having no MACs. It is false for a type that we have never seen.
bool multiplies_nothing(std::string_view type);

// Whether every call of the type multiplies. Such operators can nest: conv2d calls convolution, so a sum over all of
// them would count the same MACs more than once.
bool counts_macs(std::string_view type);

// Whether the MACs depend on an integer argument that changes from call to call, such as the position in a cache.
bool needs_integer_values(std::string_view type);

// Returns 0 for an operator that does not multiply, or that is only a sequence of others. Empty for an operator that
// has no formula, and if the shapes are not enough for a count, as with packed weights.
std::optional<int64_t> count_macs(std::string_view type, std::span<const Tensor> inputs,
                                  std::span<const Argument> arguments);

// What a matrix product or an attention shows. It is nothing for an operator that leaves its work to others.
clues::Clue clue_of(std::string_view type, const clues::Operands& call);

bool is_depthwise(std::string_view type, std::span<const Tensor> inputs);

// Whether the type is one of torch.distributed's collectives, or the event that the profiler records around one.
bool is_collective(std::string_view type);

}  // namespace opscope::torch
