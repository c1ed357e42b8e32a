// The targets for model files, for the copies of models that traces store, and for the programs of compilers.
#pragma once

#include "common/base/proto_fields.h"
#include "common/graph/cost.h"
#include "common/graph/instructions.h"
#include "common/models/onnx_reader.h"
#include "common/models/onnx_shapes.h"
#include "common/models/onnx_skeleton.h"
#include "common/runtimes/openvino/ir.h"
#include "common/runtimes/openvino/node_records.h"
#include "common/runtimes/pytorch/inductor_kernel.h"
#include "fuzz/support.h"
#include "outside/import/xla/hlo_operators.h"
#include "outside/import/xla/xspace.h"
#include "outside/layers/find_layers.h"
#include "outside/layers/match_model.h"
#include "outside/runtimes/litert/tflite_layers.h"
#include "outside/runtimes/onnxruntime/optimizer_rules.h"

namespace opscope::fuzz {

// Matches a model with a trace in which a runtime ran each layer once, but renamed half of the tensors.
inline void match_with_itself(const Graph& graph) {
  Trace trace;
  Lane& lane = trace.lanes.emplace_back();
  for (const Layer& layer : graph.layers) {
    const auto id = static_cast<uint32_t>(trace.sites.size());
    Site& site = trace.sites.emplace_back(Site{.id = id, .name = layer.name, .type = layer.type});
    site.dialect = dialects::onnx;
    site.inputs = graph.names(layer.inputs);
    site.outputs = graph.names(layer.outputs);
    for (std::string& name : id % 2 == 0 ? site.outputs : site.inputs) name += "'";
    trace.shapes.push_back({id, graph.tensors(layer.inputs)});
    lane.add(id, 1, id, id);
  }
  const SourceIndex source(graph);
  const OptimizerRules rules = onnxruntime::optimizer_rules();
  match_model(source, executed_operators(trace), find_layer_calls(source, trace, rules), rules);
  match_model(source, executed_operators(trace), {}, rules);
}

// Matches a model with a trace in which a delegate ran every second node of each subgraph.
inline void match_with_itself(const tflite::Model& model) {
  Trace trace;
  Lane& lane = trace.lanes.emplace_back();
  const auto add = [&](Site site) {
    site.id = static_cast<uint32_t>(trace.sites.size());
    site.dialect = dialects::tflite;
    lane.add(site.id, 1, site.id, 0);
    return trace.sites.emplace_back(std::move(site)).id;
  };
  for (uint32_t subgraph = 0; subgraph < model.subgraphs.size(); ++subgraph) {
    const auto& nodes = model.subgraphs[subgraph].nodes;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const std::string type = i % 2 == 0 ? nodes[i].type : "TfLiteXNNPackDelegate";
      const uint32_t site = add({.name = instruction_name(type, i), .type = type, .subgraph = subgraph});
      if (i % 2 != 0) add({.name = "inner", .type = nodes[i].type, .parent = site});
    }
  }
  litert::match_tflite_model(model, executed_operators(trace), litert::FileSizes::fixed_and_batch);
}

inline bool read_onnx_model(std::string_view bytes, Choices& choices) {
  onnx_skeleton(bytes);
  weight_files(bytes);
  auto graph = parse_onnx(bytes);
  if (!graph) return false;
  if (choices.affords(1024)) match_with_itself(*graph);
  add_declared_shapes(*graph, bytes);
  return true;
}

inline bool use(const Result<tflite::Model>& model, Choices& choices) {
  if (model && choices.affords(1024)) match_with_itself(*model);
  return model.has_value();
}

inline bool read_tflite_model(std::string_view bytes, Choices& choices) { return use(tflite::parse(bytes), choices); }

inline bool read_stored_tflite_model(std::string_view bytes, Choices& choices) {
  return use(tflite::decode(bytes), choices);
}

inline Seeds as_stored_tflite_model(std::string_view sample) {
  const auto model = tflite::parse(sample);
  return model ? Seeds{wire::encode(*model)} : Seeds();
}

// A trace in which each node ran once.
inline Trace trace_of(const openvino::RuntimeGraph& graph) {
  Trace trace;
  Lane& lane = trace.lanes.emplace_back();
  for (const openvino::Node& node : graph.nodes) {
    const auto id = static_cast<uint32_t>(trace.sites.size());
    trace.sites.emplace_back(openvino::site_of(node, 0)).id = id;
    trace.shapes.emplace_back(openvino::shapes_of(node)).id = id;
    lane.add(id, 1, id, id);
  }
  trace.model_files.push_back(openvino::file_of(graph, 0));
  return trace;
}

inline bool match_as_recorded(const Trace& trace) {
  const Runtime& runtime = *find_runtime(openvino::runtime_name);
  return runtime.layers.of_recorded(trace.model_files[0], executed_operators(trace)).has_value();
}

// Reads the XML both as a model and as a runtime model, and matches the two.
inline bool read_openvino_model(std::string_view bytes, Choices& choices) {
  const auto graph = openvino::parse_runtime_graph(bytes);
  auto ir = openvino::parse_ir(bytes);
  if (!ir || !graph || !choices.affords(2048)) return ir && graph;
  Trace trace = trace_of(openvino::with_repeatable_shapes(*graph, nullptr));
  trace.model_files = {openvino::file_of(*graph, 0)};
  const Runtime& runtime = *find_runtime(openvino::runtime_name);
  require(find_layers(runtime, {{.graph = std::move(ir->graph)}, trace, std::nullopt}).model.has_value());
  return match_as_recorded(trace);
}

// Adds a model for each of the sample's layers, which has only that layer.
inline Seeds with_single_layers(std::string_view sample) {
  if (!openvino::parse_ir(sample)) return {};
  Seeds seeds = {std::string(sample)};
  const size_t first = sample.find("<layer ");
  for (size_t at = first; at != std::string_view::npos; at = sample.find("<layer ", at + 1)) {
    seeds.push_back(fmt::format("{}{}</layer></layers><edges></edges></net>", sample.substr(0, first),
                                sample.substr(at, sample.find("</layer>", at) - at)));
  }
  return seeds;
}

inline bool read_stored_openvino_model(std::string_view bytes, Choices& choices) {
  const auto graph = openvino::decode_runtime_graph(bytes);
  return graph && (!choices.affords(512) || match_as_recorded(trace_of(*graph)));
}

inline Seeds as_stored_openvino_model(std::string_view sample) {
  auto graph = openvino::parse_runtime_graph(sample);
  Seeds seeds;
  for (; graph && !graph->nodes.empty(); graph->nodes.resize(graph->nodes.size() / 2))
    seeds.push_back(wire::encode(*graph));
  return seeds;
}

inline bool read_inductor_kernels(std::string_view bytes, Choices&) {
  bool multiplies = false;
  for (const auto& [name, source] : inductor::split_into_kernels(bytes))
    multiplies |= inductor::describe_kernel(name, source).macs([](size_t) { return 3; }).has_value();
  return multiplies;
}

// A profile holds the program five messages deep, where few mutations leave all the lengths valid.
inline bool read_hlo(std::string_view bytes, Choices& choices) {
  const auto module = xla::parse_hlo(bytes);
  if (!module || module->instructions.empty()) return false;
  for (const size_t step : choices.among<size_t>({1, 3})) {
    std::set<std::string_view> executed;
    for (size_t i = 0; i < module->instructions.size(); i += step) executed.insert(module->instructions[i].name);
    require(xla::describe_operators(*module, executed).size() == executed.size());
  }
  return true;
}

// The fields of xplane.proto lead from a space through its planes, their types of event and those types' stats.
inline Seeds programs_in(std::string_view sample) {
  if (!is_xspace(sample)) return {};
  using Messages = std::vector<std::string_view>;
  Messages messages = {sample};
  for (const uint32_t field : {1, 4, 2, 5, 6}) {
    for (const std::string_view outer : std::exchange(messages, {}))
      std::ranges::copy(proto::field_of<Messages>(outer, field), std::back_inserter(messages));
  }
  return {messages.begin(), messages.end()};
}

}  // namespace opscope::fuzz
