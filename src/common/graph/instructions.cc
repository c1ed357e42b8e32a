#include "common/graph/instructions.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/graph/kinds.h"

namespace opscope {

std::string instruction_name(std::string_view type, size_t index) { return fmt::format("{} [{}]", type, index); }

std::optional<int> instruction_index(std::string_view name, std::string_view type) {
  if (!name.starts_with(type) || !name.substr(type.size()).starts_with(" [") || !name.ends_with(']'))
    return std::nullopt;
  return parse_number<int>(name.substr(type.size() + 2, name.size() - type.size() - 3));
}

bool is_xnnpack(std::string_view type) { return contains(type, " (N"); }

XnnpackCost xnnpack_cost(std::string_view type, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  const Kind kind = kind_of_type(type);
  if (!has_macs(kind)) return {kind, 0};
  if (inputs.size() < 2 || outputs.empty() || inputs[0].dims.empty() || outputs[0].dims.empty()) return {kind};
  const Dims& input = inputs[0].dims;
  const Dims& weights = inputs[1].dims;
  const Dims& output = outputs[0].dims;
  // Each position meets all the weights; in a product of two matrices, each result meets one row.
  const bool is_batched = contains(type, "Matrix Multiply");
  Dims factors = contains(type, "Deconvolution") ? input : output;
  if (!is_batched) factors.pop_back();
  const std::span rest = is_batched ? std::span(input).last(1) : std::span(weights);
  factors.insert(factors.end(), rest.begin(), rest.end());
  if (is_batched || weights.size() != 4) return {Kind::matmul, product(factors)};
  const bool depthwise = input.back() > 1 && ((weights[0] == 1 && output.back() > 1) || weights[3] == 1);
  return {depthwise ? Kind::depthwise_conv : Kind::conv, product(factors)};
}

}  // namespace opscope
