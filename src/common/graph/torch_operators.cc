#include "common/graph/torch_operators.h"

#include <array>
#include <unordered_map>

#include "common/base/saturating.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/graph/cost.h"
#include "common/graph/interception.h"
#include "common/graph/torch_free_operators.h"

namespace opscope::torch {
namespace {

enum class Form : uint8_t {
  conv,
  transposed_conv,
  product,
  linear,
  packed_linear,        // The weights are a matrix that may or may not be transposed.
  int4_linear,          // The weights are packed, and `second` is their scales: [groups, outputs, 2].
  linear_of_width,      // The weights are packed, and `second` is an integer: the number of outputs.
  attention,            // The query, key and value are [batch, heads, tokens, size].
  attention_by_tokens,  // They are [batch, tokens, heads, size].
  cached_attention,     // Likewise, with the key's cache at `first`, and the position in the cache at `second`.
  recurrent,
  // It has no formula. Its MACs are those of the operators that it calls, and are unknown if no such call is seen.
  uncounted,
  // It is only ever a sequence of other operators, which may or may not multiply.
  composite,
};

// The positions of an operator's operands and parameters among its arguments. Position 0 marks an absent parameter.
struct Signature {
  Kind kind;
  Form form;
  std::string_view names;
  uint8_t first = 0, second = 1;
  uint8_t strides = 0, padding = 0, dilations = 0, transposed = 0;
};

constexpr auto signatures = std::to_array<Signature>({
    {Kind::conv, Form::conv, "conv1d conv2d conv3d cudnn_convolution_relu miopen_convolution_relu", 0, 1, 3, 4, 5},
    {Kind::conv, Form::conv, "convolution _convolution convolution_overrideable", 0, 1, 3, 4, 5, 6},
    {Kind::conv, Form::conv,
     "mkldnn_convolution miopen_convolution miopen_depthwise_convolution _mps_convolution "
     "mkldnn::_convolution_pointwise",
     0, 1, 4, 3, 5},
    {Kind::conv, Form::conv, "_nnpack_spatial_convolution", 0, 1, 4, 3},
    {Kind::conv, Form::conv, "thnn_conv2d _slow_conv2d_forward slow_conv3d slow_conv3d_forward", 0, 1, 4, 5},
    {Kind::conv, Form::conv, "slow_conv_dilated2d slow_conv_dilated3d _conv_depthwise2d conv_depthwise3d", 0, 1, 4, 5,
     6},
    {Kind::conv, Form::conv, "cudnn_convolution", 0, 1, 3, 2, 4},
    {Kind::conv, Form::conv, "cudnn_convolution_add_relu miopen_convolution_add_relu", 0, 1, 5, 6, 7},
    {Kind::conv, Form::conv, "onednn::qconv_pointwise onednn::qconv2d_pointwise onednn::qconv3d_pointwise", 0, 3, 7, 8,
     9},
    {Kind::conv, Form::transposed_conv,
     "conv_transpose1d conv_transpose2d conv_transpose3d slow_conv_transpose2d slow_conv_transpose3d "
     "cudnn_convolution_transpose miopen_convolution_transpose _mps_convolution_transpose "
     "mkldnn::_convolution_transpose_pointwise"},
    {Kind::conv, Form::uncounted, "_convolution_mode conv_tbc torchvision::deform_conv2d mkldnn_prepacked::conv2d_run"},

    {Kind::matmul, Form::product,
     "matmul linalg_matmul mm bmm mv dot vdot _int_mm _scaled_mm _scaled_mm_v2 _native::bmm_triton_0 "
     "quantized_decomposed::mixed_mm"},
    {Kind::matmul, Form::product, "addmm baddbmm addbmm addmv _addmm_activation _scaled_addmm", 1, 2},
    {Kind::matmul, Form::linear,
     "linear mkldnn_linear _weight_int8pack_mm fbgemm_linear_int8_weight fbgemm_linear_int8_weight_fp32_activation "
     "mkldnn::_linear_pointwise quantized::linear_dynamic_fp16_unpacked_weight quantized_decomposed::mixed_linear"},
    {Kind::matmul, Form::linear, "mkl::_mkl_linear", 0, 2},
    {Kind::matmul, Form::packed_linear, "onednn::linear_dynamic_fp16 onednn::linear_relu_dynamic_fp16"},
    {Kind::matmul, Form::packed_linear, "onednn::qlinear_pointwise _quantized::wrapped_quantized_linear", 0, 3},
    {Kind::matmul, Form::int4_linear,
     "_weight_int4pack_mm _weight_int4pack_mm_for_cpu quantized::int4mm_packed_weight_cpu", 0, 3},
    {Kind::matmul, Form::linear_of_width, "_dyn_quant_matmul_4bit", 0, 4},
    {Kind::matmul, Form::uncounted,
     "bilinear _trilinear chain_matmul linalg_multi_dot cov corrcoef _euclidean_dist _cdist_forward _grouped_mm "
     "_foreach_mm affine_grid_generator fbgemm_linear_fp16_weight fbgemm_linear_fp16_weight_fp32_activation "
     "inductor::_mm_plus_mm llama::quantized_moe_ffn"},
    {Kind::matmul, Form::composite, "einsum tensordot inner linalg_vecdot cdist matrix_power linalg_matrix_power"},

    {Kind::attention, Form::attention,
     "scaled_dot_product_attention _scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu "
     "_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention _scaled_dot_product_attention_math "
     "_scaled_dot_product_attention_math_for_mps _scaled_dot_product_fused_attention_overrideable "
     "_cudnn_attention_forward"},
    // A tensor at `second` holds the lengths of sequences that are packed together.
    {Kind::attention, Form::attention_by_tokens, "_flash_attention_forward", 0, 3},
    {Kind::attention, Form::attention_by_tokens, "_efficient_attention_forward", 0, 4},
    {Kind::attention, Form::cached_attention, "llama::custom_sdpa llama::custom_quantized_sdpa", 1, 3},
    {Kind::attention, Form::cached_attention, "llama::sdpa_with_kv_cache", 3, 5},
    {Kind::attention, Form::uncounted, "_native_multi_head_attention _transformer_encoder_layer_fwd"},

    {Kind::recurrent, Form::recurrent, "mkldnn_rnn_layer"},
    {Kind::recurrent, Form::uncounted,
     "lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell _cudnn_rnn miopen_rnn quantized_lstm "
     "quantized_gru"},
});

// "aten::add.out" and "aten::add_" are both "aten::add".
std::string_view without_overload(std::string_view type) {
  type = type.substr(0, type.find('.'));
  return type.ends_with('_') ? type.substr(0, type.size() - 1) : type;
}

// "aten::add_", "aten::add.out" and "quantized::add" are all "add".
std::string_view bare_name(std::string_view type) {
  type = without_overload(type);
  for (const std::string_view space :
       {"aten::", "quantized::", "_quantized::", "quantized_decomposed::", "dim_order_ops::", "prims::"}) {
    if (type.starts_with(space)) return type.substr(space.size());
  }
  return type;
}

// An ETDump leaves out the namespace, as in "convolution.out".
bool is_from_etdump(std::string_view type) {
  return !contains(type, "::") && contains(type, ".") && type.ends_with("out");
}

// The signature of an operator whose MACs we cannot count, because its weights are in an object that is not a tensor,
// or because it belongs to a backward pass. Null for any other operator.
const Signature* uncountable(std::string_view type) {
  static constexpr Signature conv{Kind::conv, Form::uncounted};
  static constexpr Signature matmul{Kind::matmul, Form::uncounted};
  static constexpr Signature attention{Kind::attention, Form::uncounted};
  static constexpr Signature recurrent{Kind::recurrent, Form::uncounted};
  const bool packed = contains(type, "quantized::") || type.starts_with("onednn::");
  const bool backward = type.starts_with("aten::") && contains(type, "_backward");
  if ((packed || backward) && contains(type, "conv")) return &conv;
  if (packed && contains(type, "linear")) return &matmul;
  if (backward && contains(type, "attention")) return &attention;
  return backward && contains(type, "rnn") ? &recurrent : nullptr;
}

const Signature* signature_of(std::string_view type) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Signature*> table;
    for (const Signature& signature : signatures) {
      for (const std::string_view name : split(signature.names, ' ')) table.emplace(name, &signature);
    }
    return table;
  }();
  if (!contains(type, "::") || free_operators().multiplies_nothing(bare_name(type))) return nullptr;
  if (const auto found = by_name.find(without_overload(type)); found != by_name.end()) return found->second;
  if (const Signature* signature = uncountable(type)) return signature;
  const auto found = by_name.find(bare_name(type));
  return found == by_name.end() ? nullptr : found->second;
}

// Autograd has a node for the gradient of each operator, such as "MaxPool2DBackward0" for max_pool2d. A node only calls
// operators, which are counted themselves.
bool is_gradient_of_known_operator(std::string_view type) {
  const size_t end = type.rfind("Backward");
  if (end == std::string_view::npos || !parse_number<int>(type.substr(end + std::string_view("Backward").size())))
    return false;
  std::string name;
  for (size_t i = 0; i < end; ++i) {
    const bool starts_word = type[i] >= 'A' && type[i] <= 'Z' && i > 0 && (type[i - 1] < '0' || type[i - 1] > '9');
    name += (starts_word ? "_" : "") + lowercase(type.substr(i, 1));
  }
  return std::ranges::any_of(std::array{"aten::" + name, "aten::_" + name}, [](const std::string& candidate) {
    return free_operators().multiplies_nothing(bare_name(candidate)) || signature_of(candidate) != nullptr;
  });
}

// PyTorch reports these events as it reports operators, but they are only its own bookkeeping around other calls.
bool is_bookkeeping(std::string_view type) {
  return intercepts_call(type) || type.starts_with("autograd::engine::evaluate_function: ") ||
         one_of(type, {"detach", "detach_", "record_param_comms", "Pregraph bytecode", "TorchDynamo Cache Lookup",
                       "AOTDispatcher Runtime Wrapper Prologue"}) ||
         is_gradient_of_known_operator(type);
}

const Dims* integers_at(std::span<const Argument> arguments, size_t position) {
  const auto found = std::ranges::find(arguments, position, &Argument::position);
  return found == arguments.end() || found->values.empty() ? nullptr : &found->values;
}

// The product of the sizes of `input`, with the size at `axis` replaced by `factors`.
std::optional<int64_t> with_axis_replaced(Dims input, size_t axis, const Dims& factors) {
  if (axis >= input.size()) return std::nullopt;
  input[axis] = 1;
  input.insert(input.end(), factors.begin(), factors.end());
  return product(input);
}

std::optional<int64_t> convolution(const Signature& signature, std::vector<Tensor> operands,
                                   std::span<const Argument> arguments, size_t shift) {
  const size_t rank = operands[1].dims.size();
  if (rank < 3) return std::nullopt;
  if (operands[0].dims.size() + 1 == rank) operands[0].dims.insert(operands[0].dims.begin(), 1);
  // A parameter with a single value applies to every spatial axis.
  const auto values = [&](size_t position) {
    const Dims* found = position == 0 ? nullptr : integers_at(arguments, position + shift);
    if (found == nullptr) return Dims();
    return found->size() == 1 ? Dims(rank - 2, found->front()) : *found;
  };
  // Each position of the input meets all the weights. This holds for packed weights too, whose first two axes are
  // swapped.
  if (signature.form == Form::transposed_conv || values(signature.transposed) == Dims(rank - 2, 1))
    return with_axis_replaced(operands[0].dims, 1, operands[1].dims);

  const Dims padding = values(signature.padding);
  if (padding.empty()) return std::nullopt;
  Layer layer{.type = "Conv"};
  layer.attributes = {{"strides", {values(signature.strides)}}, {"dilations", {values(signature.dilations)}}};
  Dims& pads = layer.attributes["pads"].ints = padding;
  pads.insert(pads.end(), padding.begin(), padding.end());
  return opscope::count_macs(layer, operands);
}

// Counts the operators that take two tensors, the second of which is usually the weights.
std::optional<int64_t> two_factors(const Signature& signature, std::string_view type, std::span<const Tensor> inputs,
                                   std::span<const Argument> arguments) {
  // When fused with an addition, an mkldnn operator takes the addend before the weights. Its in-place form takes the
  // addend before the input too. A quantized convolution takes it after the weights, but before the parameters.
  const auto is_addend = [&](size_t position) { return position < inputs.size() && inputs[position].dims.size() > 1; };
  const bool addend_before_weights = type.starts_with("mkldnn::") && is_addend(2);
  const bool is_quantized_conv = type.starts_with("onednn::qconv");
  const size_t second = signature.second + (addend_before_weights ? 1 : 0);
  if (second >= inputs.size()) return std::nullopt;
  const std::vector<Tensor> operands = {inputs[addend_before_weights && type.ends_with('_') ? 1 : signature.first],
                                        inputs[second]};
  if (!operands[0].known() || !operands[1].known() || operands[0].dims.empty()) return std::nullopt;
  const Dims& data = operands[0].dims;
  const Dims& weights = operands[1].dims;
  switch (signature.form) {
    case Form::product: return opscope::count_macs({.type = "MatMul"}, operands);
    case Form::linear: return opscope::count_macs({.type = "Gemm", .attributes = {{"transB", {{1}}}}}, operands);
    case Form::packed_linear:
      if (weights.size() != 2 || std::ranges::count(weights, data.back()) == 0) return std::nullopt;
      return with_axis_replaced(data, data.size() - 1, weights);
    case Form::int4_linear:
      return weights.size() == 3 ? with_axis_replaced(data, data.size() - 1, {data.back(), weights[1]}) : std::nullopt;
    default:
      // Packing gives the weights of a one-dimensional convolution another axis.
      if (is_quantized_conv && data.size() != weights.size()) return std::nullopt;
      return convolution(signature, operands, arguments,
                         addend_before_weights || (is_quantized_conv && is_addend(6)) ? 1 : 0);
  }
}

// Each token of each head of the query meets `keys` keys, and as many values.
std::optional<int64_t> attention(const Tensor& query, const Tensor& value, int64_t keys) {
  if (query.dims.size() != 4 || value.dims.size() != 4 || !query.known() || !value.known()) return std::nullopt;
  return with_axis_replaced(query.dims, 3, {keys, add(query.dims[3], value.dims[3])});
}

// ExecuTorch's attention reads a cache up to the last new token, or the whole cache if it is given a mask.
std::optional<clues::Attention> cached_keys(const Signature& signature, std::span<const Tensor> inputs,
                                            std::span<const Argument> arguments) {
  constexpr size_t heads_first_flag = 14;  // Only the quantized operator has this many arguments.
  const Dims* start = integers_at(arguments, signature.second);
  if (start == nullptr || inputs.size() < signature.first + 2U) return std::nullopt;
  const Tensor& values = inputs[signature.first + 1];
  if (inputs[0].dims.size() != 4 || values.dims.size() != 4) return std::nullopt;
  const Dims* heads_first = integers_at(arguments, heads_first_flag);
  const size_t axis = heads_first != nullptr && heads_first->front() != 0 ? 2 : 1;
  // The mask follows the position. If the operator also updates the cache, the number of new tokens lies between them.
  const size_t mask = signature.second + (signature.first == 1 ? 1 : 2);
  const bool is_masked = mask < inputs.size() && inputs[mask].known();
  clues::Clue whole_cache = clues::attention_of(inputs[0], inputs[signature.first], values, axis);
  auto* found = std::get_if<clues::Attention>(&whole_cache);
  if (found == nullptr) return std::nullopt;
  if (!is_masked) found->keys = std::min(add(start->front(), found->queries), found->capacity);
  return *found;
}

std::optional<int64_t> cached_attention(const Signature& signature, std::span<const Tensor> inputs,
                                        std::span<const Argument> arguments) {
  const auto found = cached_keys(signature, inputs, arguments);
  return found ? attention(inputs[0], inputs[signature.first + 1], found->keys) : std::nullopt;
}

clues::Clue product_clue(const Signature& signature, std::span<const Tensor> inputs) {
  if (signature.form == Form::composite) return {};
  const Tensor data = signature.first < inputs.size() ? inputs[signature.first] : Tensor();
  const bool shows_weights =
      signature.second < inputs.size() &&
      (signature.form == Form::product || signature.form == Form::linear || signature.form == Form::packed_linear);
  return clues::product_of(data, shows_weights ? inputs[signature.second] : Tensor());
}

}  // namespace

ElementType element_type(size_t scalar_type) {
  constexpr std::array element_types = {
      ElementType::uint8,   ElementType::int8,    ElementType::int16,   ElementType::int32,
      ElementType::int64,   ElementType::fp16,    ElementType::fp32,    ElementType::fp64,
      ElementType::unknown, ElementType::unknown, ElementType::unknown, ElementType::boolean,
      ElementType::int8,    ElementType::uint8,   ElementType::int32,   ElementType::bf16};
  return scalar_type < element_types.size() ? element_types[scalar_type] : ElementType::unknown;
}

bool is_compiled(std::string_view type) {
  constexpr auto starts = std::to_array<std::string_view>(
      {"Torch-Compiled Region", "CompiledFunction", "## Call CompiledFxGraph", "triton_"});
  return std::ranges::any_of(starts, [&](std::string_view start) { return type.starts_with(start); });
}

Kind kind_of(std::string_view type) {
  if (is_from_etdump(type)) return kind_of("aten::" + std::string(type));
  if (!contains(type, "::")) return is_compiled(type) ? Kind::compiled : Kind::other;
  const Signature* signature = signature_of(type);
  return signature != nullptr ? signature->kind : free_operators().kind_of(bare_name(type));
}

bool multiplies_nothing(std::string_view type) {
  const bool is_operator = contains(type, "::") || is_from_etdump(type);
  return (is_operator && free_operators().multiplies_nothing(bare_name(type))) || is_bookkeeping(type);
}

bool counts_macs(std::string_view type) {
  const Signature* signature = signature_of(type);
  return signature != nullptr && signature->form != Form::composite;
}

bool needs_integer_values(std::string_view type) {
  const Signature* signature = signature_of(type);
  return signature != nullptr && signature->form == Form::cached_attention;
}

std::optional<int64_t> count_macs(std::string_view type, std::span<const Tensor> inputs,
                                  std::span<const Argument> arguments) {
  const Signature* signature = signature_of(type);
  if (signature == nullptr) return multiplies_nothing(type) ? std::optional<int64_t>(0) : std::nullopt;
  switch (signature->form) {
    case Form::uncounted: return std::nullopt;
    // Only ExecuTorch names an operator's overload. Its kernels call no operators, so nothing else has their MACs.
    case Form::composite: return contains(type, ".") ? std::nullopt : std::optional<int64_t>(0);
    case Form::recurrent: return opscope::count_macs({.type = "LSTM"}, inputs);
    case Form::cached_attention: return cached_attention(*signature, inputs, arguments);
    case Form::attention:
    case Form::attention_by_tokens: {
      const bool by_tokens = signature->form == Form::attention_by_tokens;
      const bool is_packed = by_tokens && signature->second < inputs.size() && !inputs[signature->second].dims.empty();
      if (is_packed || inputs.size() < 3 || inputs[2].dims.size() != 4) return std::nullopt;
      return attention(inputs[0], inputs[2], inputs[2].dims[by_tokens ? 1 : 2]);
    }
    case Form::linear_of_width: {
      const Dims* width = integers_at(arguments, signature->second);
      if (width == nullptr || inputs.empty() || inputs[0].dims.empty()) return std::nullopt;
      const Dims& data = inputs[0].dims;
      return with_axis_replaced(data, data.size() - 1, {data.back(), width->front()});
    }
    default: return two_factors(*signature, type, inputs, arguments);
  }
}

clues::Clue clue_of(std::string_view type, const clues::Operands& call) {
  const Signature* signature = signature_of(type);
  if (signature == nullptr) return {};
  const std::span<const Tensor> inputs = call.inputs;
  if (signature->kind == Kind::matmul) return product_clue(*signature, inputs);
  if (signature->form == Form::cached_attention) {
    const auto found = cached_keys(*signature, inputs, call.arguments);
    return found ? clues::Clue(*found) : clues::Clue();
  }
  if (signature->form == Form::uncounted || inputs.size() < 3 || inputs[0].dims.size() < 2) return {};
  const size_t axis = signature->form == Form::attention_by_tokens ? 1 : inputs[0].dims.size() - 2;
  return clues::attention_of(inputs[0], inputs[1], inputs[2], axis);
}

bool is_depthwise(std::string_view type, std::span<const Tensor> inputs) {
  const Signature* signature = signature_of(type);
  if (signature == nullptr || signature->form != Form::conv || inputs.size() <= signature->second) return false;
  const Dims& input = inputs[0].dims;
  const Dims& weights = inputs[signature->second].dims;
  return weights.size() >= 3 && input.size() == weights.size() && weights[1] == 1 && input[1] > 1 &&
         weights[0] % input[1] == 0;
}

bool is_collective(std::string_view type) { return contains(type, "c10d") || type == "record_param_comms"; }

}  // namespace opscope::torch
