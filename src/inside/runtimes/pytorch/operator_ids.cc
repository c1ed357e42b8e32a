#include "inside/runtimes/pytorch/operator_ids.h"

namespace opscope::pytorch {

uint32_t site_of_operator(std::string_view name, recorder::Fingerprint fingerprint,
                          void (*on_new)(std::string_view name)) {
  const ModuleSite module = running_module;
  return recorder::intern(fingerprint.add(module.site), [&] {
    if (on_new != nullptr) on_new(name);
    // A name without a namespace, such as "detach" or a custom autograd function's, is not a registered operator. Its
    // dialect is left empty, so the reader of the trace guesses it.
    const bool is_registered_operator = contains(name, "::");
    return Site{.name = std::string(name),
                .type = std::string(name),
                .parent = module.site,
                .model = module.model,
                .dialect = std::string(is_registered_operator ? dialects::aten : "")};
  });
}

uint32_t site_of_operator(std::string_view name) { return site_of_operator(name, recorder::Fingerprint().add(name)); }

// A convolution's MACs depend on its strides and padding, and those of a product with 4-bit weights on its width. A
// GPU's attention skips the keys that its flags mask, and what index_select moves depends on its axis.
bool cost_depends_on_integers(std::string_view name, size_t arguments) {
  if (arguments < 5) return name == "aten::index_select";
  if (contains(name, "conv"))
    return name.starts_with("aten::") || name.starts_with("mkldnn::") || name.starts_with("onednn::");
  return one_of(name,
                {"aten::_dyn_quant_matmul_4bit", "aten::_flash_attention_forward", "aten::_efficient_attention_forward",
                 "aten::_cudnn_attention_forward", "aten::_scaled_dot_product_cudnn_attention"});
}

void add_tensor(Shapes& shapes, size_t position, const TensorFields& fields) {
  shapes.inputs.resize(position);
  shapes.inputs.push_back(fields.tensor());
  if (const int64_t repeats = repeats_of(fields.sizes(), fields.strides()); repeats > 1) {
    shapes.repeats.resize(position, 1);
    shapes.repeats.push_back(repeats);
  }
}

}  // namespace opscope::pytorch
