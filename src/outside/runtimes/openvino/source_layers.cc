#include "outside/runtimes/openvino/source_layers.h"

#include "common/base/text.h"
#include "common/graph/onnx_operators.h"
#include "common/graph/tflite_operators.h"
#include "common/runtimes/openvino/runtime_graph.h"
#include "outside/layers/layer_scopes.h"
#include "outside/runtimes/openvino/operator_kinds.h"

namespace opscope::openvino {
namespace {

// The converter names a fused node's output after all the layers in it, separated by ';'. The main one is first.
Graph graph_of(const tflite::Subgraph& subgraph) {
  Graph graph;
  for (const tflite::Value& value : subgraph.values) graph.values.push_back({value});
  for (const tflite::Node& node : subgraph.nodes) {
    Layer layer{.name = node.type, .type = node.type};
    for (const int64_t input : node.inputs) layer.inputs.push_back(static_cast<int>(input));
    for (const int64_t output : node.outputs) {
      if (output < 0) continue;
      if (layer.outputs.empty()) layer.name = split(graph.values[output].name, ';')[0];
      layer.outputs.push_back(static_cast<int>(output));
      graph.values[output].producer = static_cast<int>(graph.layers.size());
    }
    graph.layers.push_back(std::move(layer));
  }
  return graph;
}

SourceLayers layers_of(const Graph& graph, std::string_view dialect, Kind (*kind_of_type)(std::string_view),
                       const std::vector<std::string>& scopes = {}) {
  // For each constant value, the elements of the weights that it was made from, as by dequantizing them.
  std::map<int, std::optional<int64_t>> constants;
  for (int value = 0; value < std::ssize(graph.values); ++value) {
    if (graph.values[value].constant) constants[value] = product(graph.values[value].tensor.dims);
  }
  SourceLayers source;
  for (const int index : topological_order(graph)) {
    const Layer& layer = graph.layers[index];
    const Kind kind = kind_of_type(layer.type);
    if (layer.parent != none || one_of(layer.type, {"Parameter", "Result"})) continue;
    if (kind != Kind::control &&
        std::ranges::all_of(layer.inputs, [&](int input) { return input == none || constants.contains(input); })) {
      for (const int output : layer.outputs)
        constants.try_emplace(output, layer.inputs.empty() ? std::nullopt : constants[layer.inputs[0]]);
      continue;
    }
    source.layers.push_back({graph.display_name(index), layer.type, kind, graph.names(layer.inputs),
                             graph.names(layer.outputs), std::string(dialect), scopes.empty() ? "" : scopes[index]});
    const auto weights = constants.find(layer.inputs.size() > 1 ? layer.inputs[1] : none);
    source.weight_counts.push_back(weights == constants.end() ? std::nullopt : weights->second);
  }
  return source;
}

}  // namespace

SourceLayers source_layers_of(const SourceModel& model) {
  if (model.tflite) return layers_of(graph_of(model.tflite->subgraphs[0]), dialects::tflite, tflite::kind_of);
  const bool is_ir = std::ranges::count(model.graph.layers, "Result", &Layer::type) != 0;
  if (is_ir) return layers_of(model.graph, dialect_name, kind_of);
  return layers_of(model.graph, dialects::onnx, onnx::kind_of, layer_scopes(model.graph));
}

}  // namespace opscope::openvino
