#include "outside/analysis/resolve.h"

#include <algorithm>
#include <unordered_set>

#include "common/base/text.h"
#include "common/graph/cost.h"
#include "common/graph/kinds.h"

namespace opscope {
namespace {

std::vector<SourceLayer> describe_layers(const Graph& graph, const LayerCalls& calls) {
  std::vector<SourceLayer> layers;
  for (int i = 0; i < std::ssize(graph.layers); ++i) {
    const Layer& layer = graph.layers[i];
    const bool ran = !calls.empty() && !calls[i].empty();
    layers.push_back({graph.display_name(i), layer.type,
                      kind_of_layer(layer, ran ? calls[i][0] : graph.tensors(layer.inputs)), graph.names(layer.inputs),
                      graph.names(layer.outputs)});
  }
  return layers;
}

// Leaves out the tensors that the node does not have.
std::vector<NamedTensor> named(const std::vector<std::string>& names, const std::vector<Tensor>& tensors) {
  std::vector<NamedTensor> result;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (i >= names.size() || !names[i].empty()) result.push_back({i < names.size() ? names[i] : "", tensors[i]});
  }
  return result;
}

std::optional<int64_t> bytes_moved(std::string_view type, const std::vector<NamedTensor>& inputs,
                                   const std::vector<NamedTensor>& outputs) {
  std::vector<Tensor> read;
  std::vector<Tensor> written;
  std::unordered_set<std::string_view> seen;  // x * x reads x once
  for (const NamedTensor& input : inputs) {
    if (input.name.empty() || seen.insert(input.name).second) read.push_back(input.tensor);
  }
  // Beyond the first, an output of unknown shape is one that nothing reads.
  for (const NamedTensor& output : outputs) {
    if (written.empty() || output.tensor.known()) written.push_back(output.tensor);
  }
  return count_bytes(type, read, written);
}

// Call k of an operator does the work of call k of each of its layers.
std::optional<int64_t> macs_of_call(const SourceIndex& source, const std::vector<int>& layers, const LayerCalls& calls,
                                    size_t call) {
  int64_t total = 0;
  for (const int layer : layers) {
    if (!has_macs(source.kinds[layer])) continue;
    if (calls.empty() || call >= calls[layer].size()) return std::nullopt;
    const auto macs = count_macs(source.graph.layers[layer], calls[layer][call]);
    if (!macs) return std::nullopt;
    total += *macs;
  }
  return total;
}

ElementType onnx_precision(const Site& site, const ResolvedOperator& op, const Layer* principal) {
  const bool quantizes_inside = site.type.starts_with("DynamicQuantize") ||
                                (principal != nullptr && principal->integer("accuracy_level", 0) == 4);
  const ElementType type = op.inputs.empty() ? ElementType::unknown : op.inputs[0].tensor.type;
  return type == ElementType::uint8 || (quantizes_inside && has_macs(op.kind)) ? ElementType::int8 : type;
}

// A runtime may run one thing as another, such as a batch norm as a convolution.
Kind kind_of(const Site& site, const std::vector<SourceLayer>& layers, const std::vector<int>& matched) {
  const Kind executed = kind_of_type(site.type);
  return is_conv(executed) && !matched.empty() ? layers[matched[0]].kind : executed;
}

}  // namespace

LayerCalls survey_layers(const SourceIndex& source, const Trace& unoptimized) {
  const auto operators = executed_operators(unoptimized, {});
  const Principals principals = find_principals(source, operators, {});
  LayerCalls calls(source.graph.layers.size());
  for (size_t op = 0; op < operators.size(); ++op) {
    const int layer = principals.of_operator[op];
    if (layer == none || !calls[layer].empty() || source.graph.layers[layer].type != operators[op].site->type) continue;
    for (const uint32_t shapes : operators[op].calls) calls[layer].push_back(operators[op].shapes.at(shapes).inputs);
  }
  return calls;
}

ResolvedModel resolve_by_structure(const SourceIndex& source, const Trace& trace, const LayerCalls& calls) {
  const auto operators =
      executed_operators(trace, trace.measurement ? trace.measurement->outputs : std::vector<NamedTensor>());
  const Matching matching = match_by_structure(source, operators, calls);
  ResolvedModel model{describe_layers(source.graph, calls)};

  std::unordered_set<std::string_view> variable;
  for (const Value& value : source.graph.values) {
    if (value.producer == none && !value.constant) variable.insert(value.name);
  }
  for (const ExecutedOperator& op : operators) variable.insert(op.site->outputs.begin(), op.site->outputs.end());

  std::vector<bool> counted(source.graph.layers.size());
  for (size_t i = 0; i < operators.size(); ++i) {
    const ExecutedOperator& op = operators[i];
    const Site& site = *op.site;
    ResolvedOperator resolved{site.id,
                              kind_of(site, model.layers, matching[i]),
                              {matching[i].begin(), matching[i].end()},
                              named(site.inputs, op.first_shapes().inputs),
                              named(site.outputs, op.first_shapes().outputs)};
    for (NamedTensor& input : resolved.inputs) input.constant = !input.name.empty() && !variable.contains(input.name);
    resolved.precision =
        onnx_precision(site, resolved, matching[i].empty() ? nullptr : &source.graph.layers[matching[i][0]]);

    // A layer that the runtime split in two counts once.
    std::vector<int> own = matching[i];
    std::erase_if(own, [&](int layer) { return counted[layer]; });
    for (const int layer : own) counted[layer] = true;
    std::unordered_set<uint32_t> priced;
    for (size_t call = 0; call < op.calls.size(); ++call) {
      if (!priced.insert(op.calls[call]).second) continue;
      const Shapes& shapes = op.shapes.at(op.calls[call]);
      const bool lost = matching[i].empty() && has_macs(resolved.kind);
      resolved.costs.push_back(
          {op.calls[call], lost ? std::nullopt : macs_of_call(source, own, calls, call),
           bytes_moved(site.type, named(site.inputs, shapes.inputs), named(site.outputs, shapes.outputs))});
    }
    model.operators.push_back(std::move(resolved));
  }
  return model;
}

std::optional<ResolvedModel> resolve_by_order(const SourceIndex& source, const Trace& trace) {
  const Graph& graph = source.graph;
  const auto operators = executed_operators(trace, {});
  const Matching matching = match_by_order(source, operators);
  if (matching.empty()) return std::nullopt;

  ResolvedModel model{describe_layers(graph, {})};
  const auto values = [&](const std::vector<int>& ids) {
    std::vector<NamedTensor> tensors;
    tensors.reserve(ids.size());
    for (const int id : ids) tensors.push_back(graph.values[id]);
    return tensors;
  };
  for (size_t i = 0; i < operators.size(); ++i) {
    const Site& site = *operators[i].site;
    ResolvedOperator resolved{site.id, kind_of_type(site.type), {matching[i].begin(), matching[i].end()}};
    CallCost cost{.macs = 0};
    if (!matching[i].empty()) {
      const Layer& layer = graph.layers[matching[i][0]];
      resolved.kind = model.layers[matching[i][0]].kind;
      resolved.inputs = values(layer.inputs);
      resolved.outputs = values(graph.layers[matching[i].back()].outputs);
      resolved.precision = resolved.inputs[0].tensor.type;
      // XNNPACK's Reshape is a copy.
      cost = {0, count_macs(layer, graph.tensors(layer.inputs)),
              bytes_moved(site.type, resolved.inputs, resolved.outputs)};
    }
    resolved.costs = {cost};
    model.operators.push_back(std::move(resolved));
  }
  return model;
}

std::vector<int> layers_left_out(const SourceIndex& source, const ResolvedModel& model, const LayerCalls& calls) {
  std::vector<bool> computed(source.graph.layers.size());
  for (const ResolvedOperator& op : model.operators) {
    for (const uint32_t layer : op.layers) computed[layer] = true;
  }
  std::vector<int> left_out;
  for (int layer = 0; layer < std::ssize(calls); ++layer) {
    if (has_macs(source.kinds[layer]) && !calls[layer].empty() && !computed[layer]) left_out.push_back(layer);
  }
  return left_out;
}

}  // namespace opscope
