// Finds the source layers that each node of a runtime model computes.
#pragma once

#include "common/runtimes/openvino/runtime_graph.h"
#include "outside/runtimes/openvino/source_layers.h"

namespace opscope::openvino {

// False for constants, and for the nodes that only pass a tensor on or change its layout.
bool computes_layers(const Node& node);

// Returns the layers of each node, in no particular order. A node has none if nothing shows which they are.
std::vector<std::vector<uint32_t>> match_nodes(const RuntimeGraph& graph, const SourceLayers& source);

// The names in Node::original_layers.
std::vector<std::string_view> original_layers_of(const Node& node);

}  // namespace opscope::openvino
