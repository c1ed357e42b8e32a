// OpenVINO runs an fp32 model in a 16-bit type on processors that have instructions for one, unless it is told not to.
#pragma once

#include "common/base/warning.h"
#include "common/runtimes/openvino/runtime_graph.h"

namespace opscope::openvino {

bool is_half_precision(ElementType type);

// The 16-bit type that OpenVINO rounds values to between two nodes. Weights, inputs, outputs and states that are merely
// stored in such a type do not count.
std::optional<ElementType> lowered_type_in(const RuntimeGraph& graph);

// `subject` says who chose `precision`, and `how_to_set` is how this user sets a property.
Warning lowered_precision(std::string_view subject, ElementType precision, std::string_view how_to_set);

}  // namespace opscope::openvino
