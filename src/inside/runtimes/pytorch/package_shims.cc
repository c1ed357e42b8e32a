#include "inside/runtimes/pytorch/package_shims.h"

#include "common/base/text.h"
#include "common/graph/torch_operators.h"
#include "inside/probe/library.h"
#include "inside/runtimes/pytorch/layout.h"

namespace opscope::pytorch {
namespace {

// `parameters` has a letter for each of the first parameters, as far as the MACs depend on them:
//   o  the output, which the schema has last      T  a tensor      t  the address of an optional tensor
//   L  a list of integers, and its length         i  an integer    b  a flag
struct ShimSignature {
  std::string_view names;
  std::string_view parameters;
  std::string_view type;  // It is empty if it follows from the name.
};

constexpr auto shim_signatures = std::to_array<ShimSignature>({
    {"mm_out bmm_out _int_mm_out _scaled_mm_out", "oTT"},
    {"mm_dtype_out", "oTT", "aten::mm"},
    {"addmm_out baddbmm_out", "oTTT"},
    {"_scaled_mm", "TT"},
    {"addbmm addmv _addmm_activation _weight_int8pack_mm _scaled_dot_product_flash_attention_for_cpu "
     "_scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention",
     "TTT"},
    {"_weight_int4pack_mm", "TTiT"},
    {"_weight_int4pack_mm_cpu_tensor", "TTTT", "quantized::int4mm_packed_weight_cpu"},
    {"_dyn_quant_matmul_4bit", "TTiii"},
    {"convolution", "TTtLLLb"},
    {"mkldnn_rnn_layer", "TTTTTTT"},
    {"mkldnn__convolution_pointwise", "TTtLLL", "mkldnn::_convolution_pointwise"},
    {"mkldnn__convolution_pointwise_binary", "TTTtLLL", "mkldnn::_convolution_pointwise"},
    {"mkldnn__convolution_pointwise_binary_", "TTTtLLL", "mkldnn::_convolution_pointwise_"},
    {"mkldnn__convolution_transpose_pointwise", "TTt", "mkldnn::_convolution_transpose_pointwise"},
    {"_linear_pointwise", "TTt", "mkldnn::_linear_pointwise"},
    {"_linear_pointwise_binary", "TTTt", "mkldnn::_linear_pointwise"},
    {"_mkl_linear", "TTTt", "mkl::_mkl_linear"},
    {"_qlinear_pointwise_tensor _qlinear_pointwise_binary_tensor", "TTTT", "onednn::qlinear_pointwise"},
    {"_qconv_pointwise_tensor _qconv2d_pointwise_tensor", "TTTTTTtLLL", "onednn::qconv_pointwise"},
    {"_qconv2d_pointwise_binary_tensor", "TTTTTTTtLLL", "onednn::qconv2d_pointwise"},
});

// A shim's name ends with the operator's overload, as in "scatter_src_out".
std::string type_of_shim(std::string_view name) {
  if (name.ends_with("_out")) name.remove_suffix(std::string_view("_out").size());
  std::string whole = fmt::format("aten::{}", name);
  if (torch::kind_of(whole) != Kind::other) return whole;
  for (std::string_view type = whole;; type = type.substr(0, type.rfind('_'))) {
    if (torch::multiplies_nothing(type)) return std::string(type);
    if (!contains(type, "_")) break;
  }
  return whole;
}

template <class Function>
bool find_function(Function*& function, std::string_view name) {
  return (function = find_anywhere<Function>(name)) != nullptr;
}

}  // namespace

Result<TensorReader> TensorReader::find() {
  TensorReader reader;
  if (find_function(reader.get_type_, "aoti_torch_get_dtype") &&
      find_function(reader.get_rank_, "aoti_torch_get_dim") &&
      find_function(reader.get_sizes_, "aoti_torch_get_sizes") &&
      find_function(reader.get_data_, "aoti_torch_get_data_ptr"))
    return reader;
  return fail(ErrorId::unsupported, "a compiled package was loaded without PyTorch 2.4 or later");
}

TensorView TensorReader::view(TensorHandle* tensor) const {
  if (const Layout* layout = found_layout(); layout != nullptr && tensor != nullptr) {
    // A handle is the address of a pointer to a TensorImpl.
    const TensorFields& fields = layout->fields({.payload = *reinterpret_cast<const int64_t*>(tensor)});
    return {torch::element_type(fields.scalar_type), fields.sizes()};
  }
  int32_t type = 0;
  int64_t rank = 0;
  int64_t* sizes = nullptr;
  if (tensor == nullptr || get_type_(tensor, &type) != 0 || get_rank_(tensor, &rank) != 0 ||
      get_sizes_(tensor, &sizes) != 0)
    return {};
  return {torch::element_type(static_cast<size_t>(type)), {sizes, static_cast<size_t>(rank)}};
}

uintptr_t TensorReader::data(TensorHandle* tensor) const {
  void* address = nullptr;
  return tensor != nullptr && get_data_(tensor, &address) == 0 ? reinterpret_cast<uintptr_t>(address) : 0;
}

std::optional<Shim> Shim::named(std::string_view symbol) {
  for (const std::string_view prefix : {"aoti_torch_cpu_", "aoti_torch_cuda_"}) {
    if (!symbol.starts_with(prefix)) continue;
    const std::string_view name = symbol.substr(prefix.size());
    for (const auto& [names, parameters, type] : shim_signatures) {
      if (std::ranges::count(split(names, ' '), name) != 0)
        return Shim{type.empty() ? type_of_shim(name) : std::string(type), parameters};
    }
    // The functions for streams and graphs have the same prefix as CUDA's operators.
    std::string type = type_of_shim(name);
    if (prefix == "aoti_torch_cpu_" || torch::multiplies_nothing(type) || torch::counts_macs(type))
      return Shim{std::move(type)};
  }
  return std::nullopt;
}

void Shim::read(const EnteredCall& call, ShimArguments& arguments) const {
  arguments.tensors.clear();
  arguments.integers.clear();
  size_t next = 0;
  for (const char parameter : parameters) {
    const uintptr_t word = call.integer(next++);
    if (parameter == 'o') continue;
    const auto position = static_cast<uint32_t>(arguments.tensors.size());
    TensorHandle*& tensor = arguments.tensors.emplace_back();
    if (parameter == 'T') tensor = reinterpret_cast<TensorHandle*>(word);
    if (parameter == 't' && word != 0) tensor = *reinterpret_cast<TensorHandle**>(word);
    if (parameter == 'i') arguments.integers.push_back({position, static_cast<int64_t>(word)});
    if (parameter == 'b') arguments.integers.push_back({position, static_cast<int32_t>(word)});
    if (parameter == 'L') {
      for (const int64_t value : std::span(reinterpret_cast<const int64_t*>(word), call.integer(next++)))
        arguments.integers.push_back({position, value});
    }
  }
  while (!arguments.tensors.empty() && arguments.tensors.back() == nullptr) arguments.tensors.pop_back();
}

}  // namespace opscope::pytorch
