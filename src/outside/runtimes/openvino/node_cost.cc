#include "outside/runtimes/openvino/node_cost.h"

#include "common/base/saturating.h"
#include "common/base/text.h"
#include "outside/runtimes/openvino/operator_kinds.h"
#include "outside/runtimes/openvino/subgraph_cost.h"

namespace opscope::openvino {
namespace {

using Macs = std::optional<int64_t>;

// The elements of `tensor`, times those of `weights`, over `channels`. It is empty unless that division is exact.
Macs applied_to(const Tensor& tensor, const Tensor& weights, int64_t channels) {
  const auto elements = product(tensor.dims);
  const auto each = product(weights.dims);
  if (!elements || !each || channels <= 0 || *elements % channels != 0) return std::nullopt;
  return product(std::array{*elements / channels, *each});
}

Macs each_element(const Tensor& tensor, int64_t macs) {
  const auto elements = product(tensor.dims);
  return elements ? product(std::array{*elements, macs}) : std::nullopt;
}

int64_t from_end(const Tensor& tensor, size_t position) {
  return tensor.dims.size() >= position ? tensor.dims[tensor.dims.size() - position] : -1;
}

int64_t channels_of(const Tensor& tensor) { return tensor.dims.size() >= 3 ? tensor.dims[1] : -1; }

// Grouped weights have one dimension more: groups, outputs of a group, inputs of a group, and the window.
bool is_depthwise(const Tensor& data, const Tensor& weights) {
  return data.dims.size() >= 3 && weights.dims.size() == data.dims.size() + 1 && weights.dims[0] > 1 &&
         weights.dims[2] == 1;
}

// Without AVX-512, a pointwise convolution may take in the depthwise one that follows it, as a further input.
const Tensor* fused_depthwise_weights(std::span<const Tensor> inputs) {
  if (inputs.size() < 3) return nullptr;
  const auto found =
      std::ranges::find_if(inputs.subspan(2), [&](const Tensor& input) { return is_depthwise(inputs[0], input); });
  return found == inputs.subspan(2).end() ? nullptr : &*found;
}

Macs convolution_macs(const Shapes& call) {
  const Tensor& result = call.outputs[0];
  const Tensor* depthwise = fused_depthwise_weights(call.inputs);
  if (depthwise == nullptr) return applied_to(result, call.inputs[1], channels_of(result));
  return add(applied_to(call.inputs[0], call.inputs[1], channels_of(call.inputs[0])),
             applied_to(result, *depthwise, channels_of(result)));
}

// Either factor may be transposed, so the shared size is what remains of the first without the result's rows.
Macs matmul_macs(const Shapes& call) {
  const Tensor& first = call.inputs[0];
  const Tensor& result = call.outputs[0];
  if (first.dims.size() == 1) return each_element(result, first.dims[0]);
  if (call.inputs[1].dims.size() == 1) return each_element(result, call.inputs[1].dims[0]);
  const int64_t rows = from_end(result, 2);
  if (rows != from_end(first, 2) && rows != from_end(first, 1)) return std::nullopt;
  return each_element(result, from_end(first, rows == from_end(first, 2) ? 1 : 2));
}

// The inputs are the data, the states, perhaps the lengths, and then W, R and the bias.
Macs recurrent_macs(const Shapes& call) {
  if (call.inputs.size() < 5) return std::nullopt;
  const Tensor& data = call.inputs[0];
  const Tensor& w = call.inputs[call.inputs.size() - 3];
  const Tensor& r = call.inputs[call.inputs.size() - 2];
  if (from_end(w, 1) != from_end(data, 1) || from_end(w, 2) != from_end(r, 2)) return std::nullopt;
  return add(applied_to(data, w, from_end(data, 1)), applied_to(data, r, from_end(data, 1)));
}

// With more than a mask and a scale, it also holds a cache of keys, whose length no tensor shows.
Macs attention_macs(const Shapes& call) {
  if (call.inputs.size() < 3 || call.inputs.size() > 5 || call.outputs.size() != 1) return std::nullopt;
  const int64_t keys = from_end(call.inputs[1], 2);
  if (keys != from_end(call.inputs[2], 2)) return std::nullopt;
  return add(each_element(call.inputs[0], keys), each_element(call.outputs[0], keys));
}

Macs macs_of(std::string_view type, const Shapes& call) {
  if (multiplies_nothing(type)) return 0;
  if (call.inputs.size() < 2 || call.outputs.empty()) return std::nullopt;
  const Tensor& data = call.inputs[0];
  if (type == "Convolution") return convolution_macs(call);
  if (type == "Deconvolution") return applied_to(data, call.inputs[1], channels_of(data));
  if (type == "MatMul") return matmul_macs(call);
  if (type == "RNNSeq" || type == "RNNCell") return recurrent_macs(call);
  if (type == "ScaledDotProductAttention") return attention_macs(call);
  if (type != "FullyConnected" && type != "QKVProjection") return std::nullopt;
  Macs macs = 0;
  for (const Tensor& output : call.outputs) macs = add(macs, each_element(output, from_end(data, 1)));
  return macs;
}

// A Reshape or a Split may share its input's memory, and a scatter may write in place.
Reads reads_of(std::string_view type, Kind kind) {
  if (one_of(type, {"Reshape", "Split"}) || type.starts_with("Scatter")) return Reads::unknown;
  const bool reads_a_part = type.starts_with("Gather") || type.starts_with("Embedding") ||
                            one_of(type, {"StridedSlice", "Pad", "RoPE", "ROIAlign", "ROIPooling", "PSROIPooling"});
  return reads_a_part ? Reads::as_much_as_it_writes : reads_of_kind(kind);
}

// The graph shows a node's weights as the file has them, but the node keeps a copy in the type that it computes in.
std::optional<Traffic> traffic_of(std::string_view type, Kind kind, Shapes call) {
  if (has_macs(kind) && call.inputs.size() > 1 && call.inputs[1].type == ElementType::fp32 &&
      is_float(call.inputs[0].type))
    call.inputs[1].type = call.inputs[0].type;
  std::erase_if(call.inputs,
                [](const Tensor& input) { return input.type == ElementType::unknown && input.dims == Dims{0}; });
  return count_traffic(reads_of(type, kind), call.inputs, call.outputs);
}

}  // namespace

ShapeCost cost_of_call(std::string_view type, const Shapes& call) {
  Kind kind = kind_of(type);
  if (type == "Convolution" && call.inputs.size() > 1 && is_depthwise(call.inputs[0], call.inputs[1]))
    kind = Kind::depthwise_conv;
  return {macs_of(type, call), call.outputs.empty() ? std::nullopt : traffic_of(type, kind, call), kind};
}

ShapeCost cost_of_call(const RuntimeGraph& graph, const Node& node, const Shapes& call) {
  if (node.is_view) return {0, std::nullopt, kind_of(node.type)};
  if (node.type != "Subgraph") return cost_of_call(node.type, call);
  const Kind kind = kind_of_subgraph(node);
  if (call.outputs.empty() || call.inputs.size() != node.inputs.size())
    return {has_macs(kind) ? Macs() : 0, std::nullopt, kind};
  return {macs_of_subgraph(graph, node, call), traffic_of(node.type, kind, call), kind};
}

int products_in(const Node& node) {
  const Kind kind = node.type == "Subgraph" ? kind_of_subgraph(node) : kind_of(node.type);
  if (!has_macs(kind)) return 0;
  if (kind == Kind::attention) return 2;
  if (one_of(node.type, {"QKVProjection", "LLMMLP"})) return 3;
  if (node.type == "Subgraph") return static_cast<int>(std::ranges::count_if(node.inputs, is_matrix_of_weights));
  std::vector<Tensor> inputs;
  for (const NamedTensor& input : node.inputs) inputs.push_back(input.tensor);
  return node.type == "Convolution" && fused_depthwise_weights(inputs) != nullptr ? 2 : 1;
}

}  // namespace opscope::openvino
