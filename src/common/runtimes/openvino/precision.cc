#include "common/runtimes/openvino/precision.h"

#include <fmt/format.h>

namespace opscope::openvino {

bool is_half_precision(ElementType type) { return type == ElementType::bf16 || type == ElementType::fp16; }

// A node's own precision cannot tell, because it is the narrowest of its inputs', and that is often the weights'.
std::optional<ElementType> lowered_type_in(const RuntimeGraph& graph) {
  std::vector<bool> is_stored_type;  // by node: whether its result still has the type that the values came in
  for (const Node& node : graph.nodes) {
    const bool is_source = node.is_constant || node.inputs.empty() || node.type.starts_with("Memory");
    if (!is_source && node.type != "Output") {
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        const ElementType type = node.inputs[i].tensor.type;
        if (is_half_precision(type) && !is_stored_type[node.producers[i]]) return type;
      }
    }
    is_stored_type.push_back(is_source || (is_stored_type[node.producers[0]] && !node.outputs.empty() &&
                                           node.outputs[0].tensor.type == node.inputs[0].tensor.type));
  }
  return std::nullopt;
}

Warning lowered_precision(std::string_view subject, ElementType precision, std::string_view how_to_set) {
  return Warning{"lowered-precision",
                 fmt::format("{} {}, so its results may be less exact than in fp32; for fp32, use {}", subject,
                             name_of(precision), how_to_set)};
}

}  // namespace opscope::openvino
