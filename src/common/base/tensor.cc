#include "common/base/tensor.h"

#include <algorithm>
#include <array>

namespace opscope {
namespace {

struct TypeFacts {
  std::string_view name;
  std::string_view onnx_name;
  int bits;
  bool is_float;
};

constexpr auto types = std::to_array<TypeFacts>({
    {"?", "", 0, false},
    {"fp32", "float", 32, true},
    {"uint8", "uint8", 8, false},
    {"int8", "int8", 8, false},
    {"uint16", "uint16", 16, false},
    {"int16", "int16", 16, false},
    {"int32", "int32", 32, false},
    {"int64", "int64", 64, false},
    {"string", "string", 0, false},
    {"bool", "bool", 8, false},
    {"fp16", "float16", 16, true},
    {"fp64", "double", 64, true},
    {"uint32", "uint32", 32, false},
    {"uint64", "uint64", 64, false},
    {"complex64", "complex64", 64, false},
    {"complex128", "complex128", 128, false},
    {"bf16", "bfloat16", 16, true},
    {"fp8e4m3", "Float8E4M3FN", 8, true},
    {"fp8e4m3uz", "Float8E4M3FNUZ", 8, true},
    {"fp8e5m2", "Float8E5M2", 8, true},
    {"fp8e5m2uz", "Float8E5M2FNUZ", 8, true},
    {"uint4", "UInt4x2", 4, false},
    {"int4", "Int4x2", 4, false},
});

const TypeFacts& facts(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return types[index < types.size() ? index : 0];
}

}  // namespace

std::string_view name_of(ElementType type) { return facts(type).name; }
int bits_of(ElementType type) { return facts(type).bits; }
bool is_float(ElementType type) { return facts(type).is_float; }

ElementType element_type_from_onnx(std::string_view name) {
  const auto* found = std::ranges::find(types, name, &TypeFacts::onnx_name);
  return static_cast<ElementType>(found == types.end() ? 0 : found - types.begin());
}

std::optional<int64_t> product(std::span<const int64_t> factors) {
  int64_t result = 1;
  for (const int64_t factor : factors) {
    if (factor < 0 || __builtin_mul_overflow(result, factor, &result)) return std::nullopt;
  }
  return result;
}

std::string format_dims(std::span<const int64_t> dims) {
  std::string text;
  for (const int64_t dim : dims) {
    if (!text.empty()) text += 'x';
    text += dim < 0 ? "?" : std::to_string(dim);
  }
  return text.empty() ? "scalar" : text;
}

std::optional<int64_t> Tensor::bytes() const {
  const auto count = product(dims);
  if (!count || bits_of(type) == 0) return std::nullopt;
  const auto bits = product(std::array<int64_t, 2>{*count, bits_of(type)});
  if (!bits) return std::nullopt;
  return *bits / 8 + (*bits % 8 != 0 ? 1 : 0);
}

}  // namespace opscope
