// How `compare --accuracy` observes ONNX Runtime, and how its quantizers are told to leave a layer in float.

#include "common/base/text.h"
#include "outside/runtimes/onnxruntime/parts.h"

namespace opscope::onnxruntime {
namespace {

// The optimizer makes a name unique by adding a number, which may differ from one load to the next.
std::string_view without_token(std::string_view name) { return name.substr(0, name.find("_token_")); }

// The quantizers add one of these endings to the name of a node that they replace.
std::string name_before_quantizing(std::string name) {
  for (const std::string_view ending : {"_quant", "_Q4", "_Q8"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

std::string exclude_nodes(const FloatLayers& layers) {
  const auto has_type = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::any_of(layers.reduced, [&](const AdvisedLayer& layer) { return one_of(layer.type, types); });
  };
  const bool has_few_bits = has_type({"MatMulNBits", "GatherBlockQuantized"});
  const bool is_static = has_type({"QuantizeLinear"}) || std::ranges::any_of(layers.reduced, [](const auto& layer) {
                           return layer.type.starts_with("QLinear") || layer.type == "QGemm";
                         });
  const bool is_dynamic = !is_float(layers.type) && !is_static && !has_few_bits;

  std::vector<std::string> names;
  bool has_unnamed = false;
  for (const AdvisedLayer& layer : layers.original.empty() ? layers.reduced : layers.original) {
    const bool has_weights = has_macs(layer.kind) || layer.kind == Kind::gather;
    if (layer.kind == Kind::quantize || layer.kind == Kind::shape || ((is_dynamic || has_few_bits) && !has_weights))
      continue;
    has_unnamed |= layer.name == layer.output;
    names.push_back(layers.original.empty() ? name_before_quantizing(layer.name) : layer.name);
    // quantize_dynamic first splits a Gemm in two, and looks for the product's new name.
    if (is_dynamic && layer.type == "Gemm") names.back() += "_MatMul";
  }
  const std::string_view call = is_float(layers.type) ? "convert_float_to_float16(..., node_block_list="
                                : has_few_bits        ? "MatMulNBitsQuantizer(..., nodes_to_exclude="
                                : is_static           ? "quantize_static(..., nodes_to_exclude="
                                                      : "quantize_dynamic(..., nodes_to_exclude=";
  return fmt::format("{}{}){}", call, python_list(names),
                     has_unnamed ? "  # first give each unnamed node the name of its output" : "");
}

}  // namespace

Observing observing() {
  return {
      .settings = {{"execution_mode", "sequential"}}, .stable_name = without_token, .leave_in_float = exclude_nodes};
}

}  // namespace opscope::onnxruntime
