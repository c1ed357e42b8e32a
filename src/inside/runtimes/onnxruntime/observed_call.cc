#include "inside/runtimes/onnxruntime/observed_call.h"

#include <map>

#include "inside/runtimes/onnxruntime/node_access.h"

namespace opscope::onnxruntime {
namespace {

// The position of the input that holds the scale of a node's quantized output. The zero point follows it.
std::optional<size_t> position_of_output_scale(std::string_view type) {
  static const std::map<std::string_view, size_t> positions = {
      {"QLinearConcat", 0},        {"QuantizeLinear", 1},
      {"QLinearAveragePool", 3},   {"QLinearGlobalAveragePool", 3},
      {"QLinearLeakyRelu", 3},     {"QLinearReduceMean", 3},
      {"QLinearSigmoid", 3},       {"QLinearSoftmax", 3},
      {"QLinearAdd", 6},           {"QLinearConv", 6},
      {"QLinearMatMul", 6},        {"QLinearMul", 6},
      {"QLinearConvTranspose", 6}, {"QGemm", 7},
      {"QLinearWhere", 7}};
  const auto found = positions.find(type);
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

// Whether a node of this type only moves or selects the values of its first input, which then keep their scale.
bool keeps_scale(std::string_view type) {
  const Kind kind = onnx::kind_of(type);
  return (kind == Kind::layout && type != "Concat") ||
         one_of(type, {"MaxPool", "NhwcMaxPool", "Resize", "Gather", "ReduceMax", "ReduceMin", "Clip", "Relu"});
}

// The output of such a node may be its input's memory, which may be a weight's.
bool may_return_input(std::string_view type) {
  return one_of(type, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout"});
}

// The value of an input that has one element. It is absent for a scale that differs among channels.
std::optional<double> scalar_input(const Api& api, const OrtKernelContext* context, size_t position) {
  TensorView view;
  if (!view_input(api, context, position, view) || product({view.dims, view.rank}) != 1) return std::nullopt;
  const void* data = data_on_host(api, view);
  switch (data != nullptr ? element_type_of(view.type) : ElementType::unknown) {
    case ElementType::fp32: return *static_cast<const float*>(data);
    case ElementType::int8: return *static_cast<const int8_t*>(data);
    case ElementType::uint8: return *static_cast<const uint8_t*>(data);
    case ElementType::int16: return *static_cast<const int16_t*>(data);
    case ElementType::uint16: return *static_cast<const uint16_t*>(data);
    default: return std::nullopt;
  }
}

// The quantized tensors that have been computed, by name. Only the observed thread uses it.
std::map<std::string, Quantization>& known_scales() {
  static auto* all = new std::map<std::string, Quantization>;
  return *all;
}

Quantization quantization_of_outputs(const Api& api, const OrtKernelContext* context, std::string_view type,
                                     const std::vector<std::string>& inputs) {
  const auto is_given = [&](size_t position) { return position < inputs.size() && !inputs[position].empty(); };
  if (const auto at = position_of_output_scale(type); at && is_given(*at)) {
    const auto scale = scalar_input(api, context, *at);
    const auto zero = is_given(*at + 1) ? scalar_input(api, context, *at + 1) : 0;
    return scale && zero ? Quantization{*scale, *zero} : Quantization();
  }
  const auto known = is_given(0) && keeps_scale(type) ? known_scales().find(inputs[0]) : known_scales().end();
  return known == known_scales().end() ? Quantization() : known->second;
}

}  // namespace

Status compute_observed(const Api& api, Compute* real, const Kernel* kernel, OrtKernelContext* context, uint32_t site) {
  size_t count = 0;
  api.ok(api.KernelInfo_GetInputCount(kernel->info, &count));
  std::vector<std::string> inputs;
  for (size_t i = 0; i < count; ++i) {
    inputs.push_back(input_name(api, kernel->info, i));
    if (TensorView view; !inputs[i].empty() && view_input(api, context, i, view)) {
      tensor_observer->show_if_announced(
          inputs[i], {element_type_of(view.type), {view.dims, view.rank}, const_cast<void*>(data_on_host(api, view))});
    }
  }
  const std::string type = type_of_node(api, kernel->info);
  const Quantization quantization = quantization_of_outputs(api, context, type, inputs);
  const uint32_t call = tensor_observer->count_call(site);

  Status status = real(kernel, context);

  api.ok(api.KernelInfo_GetOutputCount(kernel->info, &count));
  for (uint32_t i = 0; i < count; ++i) {
    const std::string name = output_name(api, kernel->info, i);
    if (name.empty()) continue;
    // The second output of a pooling holds indices.
    const Quantization of_output = i == 0 || type == "Split" ? quantization : Quantization();
    if (of_output.scale != 0) known_scales()[name] = of_output;
    tensor_observer->announce({{site, call, i}, name, of_output, !may_return_input(type)});
  }
  return status;
}

}  // namespace opscope::onnxruntime
