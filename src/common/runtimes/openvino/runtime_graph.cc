#include "common/runtimes/openvino/runtime_graph.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/base/wire.h"
#include "common/graph/type_table.h"
#include "common/runtimes/openvino/ir.h"

namespace opscope::openvino {
namespace {

// What decides the shapes of a node's outputs, apart from the shapes of its inputs.
enum class ShapedBy : uint8_t { nothing_else, later_inputs, all_inputs, anything };

ShapedBy shaped_by(std::string_view type) {
  static const auto* table = new TypeTable<ShapedBy>{
      {ShapedBy::nothing_else,
       "Bucketize CausalMaskPreprocess ColorConvert Concatenation Convert Convolution CumSum DeformableConvolution "
       "DepthToSpace Eltwise EmbeddingBagOffsets EmbeddingBagOffsetsSum EmbeddingBagPacked EmbeddingBagPackedSum "
       "FakeQuantize FullyConnected GRN Gather GatherElements GatherND GatherTree GridSample Input Interaction LLMMLP "
       "LogSoftmax Lrn MVN Math MatMul NormalizeL2 Output Pooling QKVProjection RMS RNNCell RNNSeq ROIAlign ROIPooling "
       "Reorder ReverseSequence RoPE Roll ScaledDotProductAttention ScatterElementsUpdate ScatterNDUpdate "
       "ScatterUpdate SearchSorted ShapeOf ShuffleChannels Softmax SpaceToDepth Subgraph"},
      {ShapedBy::later_inputs,
       "AdaptivePooling BatchToSpace Broadcast DFT Deconvolution Interpolate OneHot Pad RDFT Reduce Reshape STFT "
       "SpaceToBatch Split StridedSlice Tile TopK Transpose"},
      {ShapedBy::all_inputs, "Eye RandomUniform Range"}};
  return table->find(type).value_or(ShapedBy::anything);
}

// What may differ between two runs whose inputs have the same shapes.
struct Varying {
  bool values = false;
  bool shapes = false;
};

Varying varying_of(const Node& node, std::span<const Varying> earlier) {
  if (node.is_constant) return {};
  const ShapedBy cause = shaped_by(node.type);
  Varying varying{.values = one_of(node.type, {"Input", "RandomUniform"}), .shapes = cause == ShapedBy::anything};
  for (size_t i = 0; i < node.producers.size(); ++i) {
    const Varying& input = earlier[node.producers[i]];
    const bool sets_shape = cause == ShapedBy::all_inputs || (cause == ShapedBy::later_inputs && i > 0);
    varying.values |= input.values;
    varying.shapes |= input.shapes || (sets_shape && input.values);
  }
  // Attention's result has the shape of its query, however long the cache of keys is.
  if (node.type == "ScaledDotProductAttention" && !node.producers.empty())
    varying.shapes = earlier[node.producers[0]].shapes;
  varying.values = varying.shapes || (varying.values && node.type != "ShapeOf");
  return varying;
}

void forget_sizes(NamedTensor& ran, const NamedTensor* declared) {
  ran.tensor.dims = declared != nullptr ? declared->tensor.dims : Dims(std::max<size_t>(ran.tensor.dims.size(), 1), -1);
}

bool has_same_nodes(const RuntimeGraph& a, const RuntimeGraph& b) {
  return std::ranges::equal(a.nodes, b.nodes, [](const Node& ours, const Node& theirs) {
    return ours.name == theirs.name && ours.producers == theirs.producers &&
           ours.outputs.size() == theirs.outputs.size();
  });
}

bool has_fixed_outputs(const Node& node) {
  return std::ranges::all_of(node.outputs,
                             [](const NamedTensor& output) { return product(output.tensor.dims).has_value(); });
}

}  // namespace

Result<RuntimeGraph> parse_runtime_graph(std::string_view xml) {
  Ir ir = TRY(parse_ir(xml));
  Graph& graph = ir.graph;
  RuntimeGraph parsed{std::move(ir.name)};
  std::vector<uint32_t> places(graph.layers.size());
  for (const int index : topological_order(graph)) {
    const Layer& layer = graph.layers[index];
    places[index] = static_cast<uint32_t>(parsed.nodes.size());
    Node& node = parsed.nodes.emplace_back(Node{layer.name, layer.type, layer.attribute("originalLayersNames").text,
                                                element_type_named(layer.attribute("runtimePrecision").text)});
    for (const int input : layer.inputs) {
      node.producers.push_back(places[graph.values[input].producer]);
      node.inputs.push_back(graph.values[input]);
    }
    node.is_view = one_of(node.type, {"Concatenation", "Gather"}) &&
                   layer.attribute("primitiveType").text.starts_with("unknown");  // It has no kernel.
    const bool has_own_values = node.inputs.empty() || node.type == "RandomUniform" || node.type.starts_with("Memory");
    node.is_constant = has_own_values ? node.type == "Const" : std::ranges::all_of(node.inputs, &NamedTensor::constant);
    for (const int output : layer.outputs) {
      graph.values[output].constant = node.is_constant;
      node.outputs.push_back(graph.values[output]);
    }
  }
  return parsed;
}

Result<RuntimeGraph> decode_runtime_graph(std::string_view bytes) {
  RuntimeGraph graph = TRY(wire::decode<RuntimeGraph>(bytes));
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (node.producers.size() != node.inputs.size() ||
        std::ranges::any_of(node.producers, [&](uint32_t producer) { return producer >= i; }))
      return fail(ErrorId::bad_profile, "its graph of OpenVINO's nodes is damaged");
  }
  return graph;
}

RuntimeGraph with_repeatable_shapes(RuntimeGraph ran, const RuntimeGraph* declared) {
  if (declared != nullptr && !has_same_nodes(ran, *declared)) declared = nullptr;
  std::vector<Varying> varying;
  for (Node& node : ran.nodes) {
    const Node* before = declared != nullptr ? &declared->nodes[varying.size()] : nullptr;
    Varying own = varying_of(node, varying);
    if (before != nullptr && has_fixed_outputs(*before)) own.shapes = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (varying[node.producers[i]].shapes)
        forget_sizes(node.inputs[i], before != nullptr ? &before->inputs[i] : nullptr);
    }
    for (size_t i = 0; own.shapes && i < node.outputs.size(); ++i)
      forget_sizes(node.outputs[i], before != nullptr ? &before->outputs[i] : nullptr);
    varying.push_back(own);
  }
  return ran;
}

bool has_fixed_shapes(const RuntimeGraph& graph) { return std::ranges::all_of(graph.nodes, has_fixed_outputs); }

}  // namespace opscope::openvino
