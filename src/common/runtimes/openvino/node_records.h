// How a trace describes one of OpenVINO's nodes, whether the probe or OpenVINO's own counters timed it.
#pragma once

#include "common/base/wire.h"
#include "common/runtimes/openvino/runtime_graph.h"
#include "common/tracefile/records.h"

namespace opscope::openvino {

// An optional input that the node does not use has no type, and gets no name. An Input node lists no output, because
// the analysis takes a tensor that no site computes for an input of the model.
inline Site site_of(const Node& node, uint32_t model) {
  Site site{.name = node.name, .type = node.type, .model = model, .dialect = std::string(dialect_name)};
  for (const NamedTensor& input : node.inputs)
    site.inputs.push_back(input.tensor.type == ElementType::unknown ? "" : input.name);
  if (node.type == "Input") return site;
  for (const NamedTensor& output : node.outputs) site.outputs.push_back(output.name);
  return site;
}

inline Shapes shapes_of(const Node& node) {
  Shapes shapes;
  for (const NamedTensor& input : node.inputs) shapes.inputs.push_back(input.tensor);
  for (const NamedTensor& output : node.outputs) shapes.outputs.push_back(output.tensor);
  return shapes;
}

inline ModelFile file_of(const RuntimeGraph& graph, uint32_t model) {
  return {model, wire::encode(graph), StoredModelFormat::runtime_graph};
}

}  // namespace opscope::openvino
