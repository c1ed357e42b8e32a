// The dialect of ATen, PyTorch's library of operators. ExecuTorch runs the same operators.

#include "common/base/dialect_names.h"
#include "common/base/text.h"
#include "common/graph/torch_operators.h"
#include "outside/runtimes/pytorch/parts.h"

namespace opscope::pytorch {
namespace {

// PyTorch's operators have a namespace. The other events that it reports, such as compiled regions, do not.
bool has_namespace(std::string_view type) { return contains(type, "::"); }

ShapeCost cost_of_operator(const Site& site, const Shapes& shapes) {
  return {.macs = torch::count_macs(site.type, shapes.inputs, shapes.arguments),
          .kind = torch::is_depthwise(site.type, shapes.inputs) ? Kind::depthwise_conv : torch::kind_of(site.type)};
}

Costing costing_of_operator(const Site& site, const Site& parent, const Shapes& first_call) {
  // An ETDump's operators have an overload but no namespace, and no shapes.
  const bool is_free_event = !contains(site.type, ".") && torch::multiplies_nothing(site.type);
  if (site.level != Level::op || !(has_namespace(site.type) || is_free_event))
    return dialect_defaults::costing_of(site, parent, first_call);
  return {cost_of_operator, first_known_input_type(first_call)};
}

bool is_fused_transformer_layer(std::string_view type) {
  return torch::kind_of(type) == Kind::attention && !contains(type, "scaled_dot_product") &&
         !type.ends_with("_attention_forward");
}

std::string_view without_aten_prefix(std::string_view type) {
  constexpr std::string_view prefix = "aten::";
  return dialect_defaults::short_type(type.starts_with(prefix) ? type.substr(prefix.size()) : type);
}

size_t input_after_bias(std::string_view type) {
  return one_of(type, {"aten::addmm", "aten::addbmm", "aten::baddbmm"}) ? 1 : 0;
}

std::string comparable_without_namespace(std::string_view type) {
  return dialect_defaults::comparable_type(has_namespace(type) ? type.substr(type.rfind("::") + 2) : type);
}

}  // namespace

std::vector<Dialect> own_dialects() {
  return {{.name = dialects::aten,
           .kind_of = torch::kind_of,
           .costing_of = costing_of_operator,
           .device_cost_of = device_cost_of_operator,
           .multiplies_nothing = torch::multiplies_nothing,
           .shares_sites = has_namespace,
           .nests_macs = torch::counts_macs,
           .holds_several_layers = is_fused_transformer_layer,
           .is_collective = torch::is_collective,
           .short_type = without_aten_prefix,
           .main_input = input_after_bias,
           .comparable_type = comparable_without_namespace},
          compiled_dialect()};
}

}  // namespace opscope::pytorch
