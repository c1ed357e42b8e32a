// What one call of a node of the CPU plugin costs. The runtime model has no attributes, so all comes from the shapes.
#pragma once

#include "common/runtimes/openvino/runtime_graph.h"
#include "outside/runtimes/dialect.h"

namespace opscope::openvino {

// For any type but Subgraph, which needs the node's place in its graph.
ShapeCost cost_of_call(std::string_view type, const Shapes& call);

ShapeCost cost_of_call(const RuntimeGraph& graph, const Node& node, const Shapes& call);

// How many of the model's convolutions or matrix products the node computes, at most.
int products_in(const Node& node);

}  // namespace opscope::openvino
