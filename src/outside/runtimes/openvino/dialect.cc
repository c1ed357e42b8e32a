// The dialect of OpenVINO's operators.

#include "common/graph/type_table.h"
#include "outside/runtimes/openvino/node_cost.h"
#include "outside/runtimes/openvino/operator_kinds.h"
#include "outside/runtimes/openvino/parts.h"

namespace opscope::openvino {
namespace {

// This is used only if the trace lacks the runtime model.
Costing costing_of_node(const Site& /*site*/, const Site& /*parent*/, const Shapes& first_call) {
  return {[](const Site& site, const Shapes& call) { return cost_of_call(site.type, call); },
          first_known_input_type(first_call)};
}

std::string spelling_in_other_dialects(std::string_view type) {
  static const TypeTable<std::string_view> spellings = {
      {"concat", "Concatenation"}, {"mul", "Multiply"},      {"sub", "Subtract"},
      {"div", "Divide"},           {"pow", "Power"},         {"cast", "Convert"},
      {"resize", "Interpolate"},   {"slice", "StridedSlice"}};
  return dialect_defaults::comparable_type(spellings.find(type).value_or(type));
}

}  // namespace

std::vector<Dialect> own_dialects() {
  return {{.name = dialect_name,
           .kind_of = kind_of,
           .costing_of = costing_of_node,
           .multiplies_nothing = multiplies_nothing,
           .prepares_next_input = [](std::string_view type) { return type == "Reorder"; },
           .comparable_type = spelling_in_other_dialects}};
}

}  // namespace opscope::openvino
