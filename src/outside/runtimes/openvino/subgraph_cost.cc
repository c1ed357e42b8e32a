#include "outside/runtimes/openvino/subgraph_cost.h"

#include <algorithm>
#include <set>

#include "common/base/saturating.h"
#include "common/base/text.h"

namespace opscope::openvino {
namespace {

// The node that gave a tensor its shape. Conversions between it and its reader are skipped.
const Node& shaper_of(const RuntimeGraph& graph, const Node& reader, size_t input) {
  const Node* node = &graph.nodes[reader.producers[input]];
  while (!node->producers.empty() && one_of(node->type, {"Reorder", "Convert", "FakeQuantize"}))
    node = &graph.nodes[node->producers[0]];
  return *node;
}

// The number of keys that a tensor may hold, if each has `width` elements. The node may transpose it, so the order of
// its axes may be {…, width, keys}, {…, keys, width} or {batch, keys, heads, width}.
std::set<int64_t> possible_key_counts(const Dims& keys, int64_t width, const Node& shaper) {
  const size_t rank = keys.size();
  std::set<int64_t> counts;
  if (keys[rank - 2] == width) counts.insert(keys[rank - 1]);
  if (keys[rank - 1] != width) return counts;
  // The heads come after the keys where a projection was just split into heads, and before them once it is transposed.
  const bool is_just_split =
      shaper.type == "Reshape" && !shaper.inputs.empty() && shaper.inputs[0].tensor.dims.size() == 3;
  if (rank == 4 && is_just_split) return {keys[1]};
  counts.insert(keys[rank - 2]);
  if (rank >= 4 && shaper.type != "Transpose") counts.insert(keys[1]);
  return counts;
}

// Each row of the result takes a product with every key, and a sum over every value. The query and the keys are the
// first two inputs of their size, in either order, and the values are the last.
std::optional<int64_t> macs_of_attention(const RuntimeGraph& graph, const Node& node, const Shapes& call) {
  const Dims& result = call.outputs[0].dims;
  std::vector<size_t> operands;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const auto elements = product(call.inputs[i].dims);
    if (!elements) return std::nullopt;
    if (!node.inputs[i].constant && call.inputs[i].dims.size() == result.size() && *elements > 1) operands.push_back(i);
  }
  const auto elements = product(result);
  if (operands.size() < 3 || result.size() < 2 || elements.value_or(0) == 0) return std::nullopt;
  const Dims& values = call.inputs[operands.back()].dims;
  if (values.back() != result.back()) return std::nullopt;
  const int64_t rows = *elements / result.back();
  std::set<std::optional<int64_t>> counts;
  for (const auto& [query, key] : {std::pair(operands[0], operands[1]), std::pair(operands[1], operands[0])}) {
    const int64_t width = call.inputs[query].dims.back();
    if (product(call.inputs[query].dims) != product(std::array{rows, width})) continue;
    std::set<int64_t> key_counts = possible_key_counts(call.inputs[key].dims, width, shaper_of(graph, node, key));
    std::erase_if(key_counts, [&](int64_t keys) { return std::count(values.begin(), values.end() - 1, keys) == 0; });
    // Any other input is a scale, or a mask with a column for each key.
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const int64_t columns = call.inputs[i].dims.empty() ? 1 : call.inputs[i].dims.back();
      const bool is_mask = i != query && i != key && i != operands.back() && columns != 1 && columns != width &&
                           columns != result.back();
      if (is_mask && key_counts.contains(columns)) key_counts = {columns};
    }
    for (const int64_t keys : key_counts) counts.insert(product(std::array{rows, keys, add(width, result.back())}));
    if (!counts.empty()) break;
  }
  return counts.size() == 1 ? *counts.begin() : std::nullopt;
}

// The weights must lead from the input's width to the result's, or else the node is something else.
std::optional<int64_t> macs_of_dense_layers(const Node& node, const Shapes& call) {
  const Dims& data = call.inputs[0].dims;
  const Dims& result = call.outputs[0].dims;
  if (node.inputs[0].constant || data.empty() || result.empty()) return std::nullopt;
  const auto rows = product(std::span(result).first(result.size() - 1));
  if (!rows) return std::nullopt;
  std::optional<int64_t> macs = 0;
  int64_t width = data.back();
  for (const NamedTensor& input : node.inputs) {
    if (!is_matrix_of_weights(input)) continue;
    const auto sides = std::span(input.tensor.dims).last(2);
    if (sides[0] != width && sides[1] != width) return std::nullopt;
    width = sides[0] == width ? sides[1] : sides[0];
    macs = add(macs, product(std::array{*rows, sides[0], sides[1]}));
  }
  return width == result.back() && macs != 0 ? macs : std::nullopt;
}

}  // namespace

bool is_matrix_of_weights(const NamedTensor& input) {
  const Dims& dims = input.tensor.dims;
  return input.constant && dims.size() >= 2 && dims[dims.size() - 1] > 1 && dims[dims.size() - 2] > 1;
}

// OpenVINO builds the nodes that multiply in a pass of their own, which ends the list of layers with a comma.
Kind kind_of_subgraph(const Node& node) {
  if (!node.original_layers.ends_with(',')) return Kind::elementwise;
  return std::ranges::count(node.inputs, false, &NamedTensor::constant) == 1 ? Kind::matmul : Kind::attention;
}

std::optional<int64_t> macs_of_subgraph(const RuntimeGraph& graph, const Node& node, const Shapes& call) {
  const Kind kind = kind_of_subgraph(node);
  if (kind == Kind::elementwise) return 0;
  return kind == Kind::attention ? macs_of_attention(graph, node, call) : macs_of_dense_layers(node, call);
}

}  // namespace opscope::openvino
