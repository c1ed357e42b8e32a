// Finds the source layers that each node of a runtime model computes.
#pragma once

#include "common/runtimes/openvino/runtime_graph.h"
#include "outside/runtimes/openvino/source_layers.h"

namespace opscope::openvino {

// Returns the layers of each node, in no particular order. A node has none if nothing shows which they are.
std::vector<std::vector<uint32_t>> match_nodes(const RuntimeGraph& graph, const SourceLayers& source);

// The names in Node::original_layers.
std::vector<std::string_view> original_layers_of(const Node& node);

}  // namespace opscope::openvino
