// Gives each of OpenVINO's nodes its layers, its precision and its cost, from the runtime model in the trace.

#include <unordered_map>

#include "common/base/text.h"
#include "common/runtimes/openvino/node_records.h"
#include "outside/layers/executed_operators.h"
#include "outside/runtimes/node_paths.h"
#include "outside/runtimes/openvino/match_nodes.h"
#include "outside/runtimes/openvino/node_cost.h"
#include "outside/runtimes/openvino/parts.h"

namespace opscope::openvino {
namespace {

// A node's own precision is the narrowest of its inputs', so that of compressed weights hides the type of the product.
ElementType precision_of(const Node& node) {
  const bool multiplies = products_in(node) > 0 && !node.inputs.empty();
  const ElementType type = multiplies ? node.inputs[0].tensor.type : node.precision;
  return type == ElementType::uint8 ? ElementType::int8 : type;
}

// The type of the constant that the node's second input was made from.
ElementType stored_type_of(const RuntimeGraph& graph, const Node& node) {
  if (node.inputs.size() < 2 || !node.inputs[1].constant || node.type.starts_with("RNN")) return ElementType::unknown;
  const Node* reader = &node;
  size_t input = 1;
  while (!graph.nodes[reader->producers[input]].producers.empty())
    reader = &graph.nodes[reader->producers[std::exchange(input, 0)]];
  return reader->inputs[input].tensor.type;
}

// Builds the result. A node that no source layer matches gets layers of its own, under the names that OpenVINO gives.
class Resolver {
 public:
  Resolver(const RuntimeGraph& graph, SourceLayers source) : graph_(graph), matched_(match_nodes(graph, source)) {
    has_source_ = !source.layers.empty();
    model_.layers = std::move(source.layers);
    for (size_t node = 0; node < graph.nodes.size(); ++node) settle_layers(node);
  }

  ResolvedModel resolve(const std::vector<ExecutedOperator>& operators) && {
    std::unordered_map<std::string_view, size_t> unseen;
    for (size_t node = 0; node < graph_.nodes.size(); ++node) unseen.emplace(graph_.nodes[node].name, node);
    const auto by_name = unseen;
    for (const ExecutedOperator& op : operators) {
      const auto node = by_name.find(op.site->name);
      if (node == by_name.end() || op.site->dialect != dialect_name) continue;
      model_.operators.push_back(resolve(node->second, op));
      unseen.erase(op.site->name);
    }
    model_.has_uncounted_layers = std::ranges::any_of(unseen, [&](const auto& entry) {
      const Node& node = graph_.nodes[entry.second];
      return !node.is_constant && products_in(node) > 0;
    });
    return std::move(model_);
  }

 private:
  Kind kind_of_node(const Node& node) const { return *cost_of_call(graph_, node, shapes_of(node)).kind; }

  // Puts the node's main layer first, and notes the tensor that stands for the node's result among the layers.
  void settle_layers(size_t index) {
    const Node& node = graph_.nodes[index];
    std::vector<uint32_t>& layers = matched_[index];
    if (layers.empty() && computes_layers(node)) add_own_layers(index);
    std::string result = node.producers.empty() ? "" : results_[node.producers[0]];
    if (!layers.empty()) {
      const Kind kind = kind_of_node(node);
      std::ranges::sort(layers);
      if (const auto& outputs = model_.layers[layers.back()].outputs; !outputs.empty()) result = outputs[0];
      std::ranges::stable_partition(layers, [&](uint32_t layer) {
        return has_macs(kind) ? has_macs(model_.layers[layer].kind) : model_.layers[layer].kind == kind;
      });
      if (Kind& main = model_.layers[layers[0]].kind; is_conv(main) && is_conv(kind)) main = kind;
    }
    results_.push_back(std::move(result));
  }

  // Only the node's own type is known, so the further layers that OpenVINO names have none.
  void add_own_layers(size_t index) {
    const Node& node = graph_.nodes[index];
    if (has_source_ && node.type == "Convert") return;
    SourceLayer own{node.name, node.type, kind_of_node(node), {}, {node.name}, std::string(dialect_name)};
    for (const uint32_t producer : node.producers) own.inputs.push_back(results_[producer]);
    const auto add_layer = [&](SourceLayer layer) {
      matched_[index].push_back(static_cast<uint32_t>(model_.layers.size()));
      model_.layers.push_back(std::move(layer));
    };
    add_layer(std::move(own));
    if (has_source_) return;
    for (const std::string_view name : original_layers_of(node)) {
      if (name == node.name) continue;
      add_layer({std::string(name),
                 "",
                 Kind::elementwise,
                 model_.layers.back().outputs,
                 {std::string(name)},
                 std::string(dialect_name)});
    }
  }

  ResolvedOperator resolve(size_t index, const ExecutedOperator& op) const {
    const Node& node = graph_.nodes[index];
    ResolvedOperator resolved{
        .site = op.site->id, .kind = kind_of_node(node), .layers = matched_[index], .precision = precision_of(node)};
    if (has_macs(resolved.kind)) resolved.stored_as = stored_type_of(graph_, node);
    const Shapes& first = op.first_shapes().inputs.size() == node.inputs.size() ? op.first_shapes() : shapes_of(node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i].tensor.type != ElementType::unknown)
        resolved.inputs.push_back({node.inputs[i].name, first.inputs[i], node.inputs[i].constant});
    }
    resolved.outputs = with_names(op.site->outputs, first.outputs);
    std::set<uint32_t> counted;
    for (const uint32_t id : op.calls) {
      if (!counted.insert(id).second) continue;
      const ShapeCost cost = cost_of_call(graph_, node, op.shapes.at(id));
      resolved.costs.push_back({id, cost.macs, cost.traffic ? std::optional(cost.traffic->bytes) : std::nullopt,
                                cost.traffic ? cost.traffic->written_bytes : 0});
    }
    return resolved;
  }

  const RuntimeGraph& graph_;
  std::vector<std::vector<uint32_t>> matched_;  // by node, as `results_` is
  std::vector<std::string> results_;
  bool has_source_ = false;
  ResolvedModel model_;
};

FoundLayers match_run(const MeasuredModel& measured) {
  const auto& files = measured.trace.model_files;
  if (files.empty()) return {};
  const auto graph = decode_runtime_graph(files.back().bytes);
  if (!graph) return {};
  return {Resolver(*graph, source_layers_of(measured.source)).resolve(executed_operators(measured.trace))};
}

Result<ResolvedModel> match_recorded(const ModelFile& file, const std::vector<ExecutedOperator>& operators) {
  const RuntimeGraph graph = TRY(decode_runtime_graph(file.bytes));
  return Resolver(graph, {}).resolve(operators);
}

// OpenVINO's converter for PyTorch writes "__module.layers.0.mlp/aten::linear/MatMul". Other names come from ONNX.
std::optional<std::string> path_in_name(std::string_view name, const Site& parent) {
  constexpr std::string_view module = "__module.";
  if (name.starts_with(module)) return std::string(name.substr(module.size(), name.find('/') - module.size()));
  if (contains(name.substr(0, name.find('/')), "::")) return std::nullopt;
  constexpr std::string_view part = "/WithoutBiases";
  if (name.ends_with(part)) name.remove_suffix(part.size());
  return path_in_node_name(name, parent);
}

}  // namespace

LayerMatching layer_matching() {
  return {.of_run = match_run, .of_recorded = match_recorded, .path_in_name = path_in_name};
}

}  // namespace opscope::openvino
