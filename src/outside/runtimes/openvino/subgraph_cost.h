// What a Subgraph node computes. It is code that OpenVINO generated for a chain of elementwise layers, for attention,
// or for a chain of small dense layers, and the runtime model does not say which.
#pragma once

#include "common/runtimes/openvino/runtime_graph.h"
#include "common/tracefile/records.h"

namespace opscope::openvino {

Kind kind_of_subgraph(const Node& node);  // elementwise, attention or matmul

// `call` must have a tensor for each of the node's inputs, and an output. The result is empty if they allow two counts.
std::optional<int64_t> macs_of_subgraph(const RuntimeGraph& graph, const Node& node, const Shapes& call);

bool is_matrix_of_weights(const NamedTensor& input);

}  // namespace opscope::openvino
