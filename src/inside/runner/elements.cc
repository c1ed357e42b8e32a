#include "inside/runner/elements.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {
namespace {

struct BFloat16 {
  uint16_t bits;
  explicit BFloat16(double value)
      : bits(static_cast<uint16_t>(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16)) {}
};

// Calls `fill` with the elements as a span of their own type.
Result<> with_elements(const Tensor& tensor, void* data, auto fill) {
  const auto as = [&]<class T>(T* first) -> Result<> {
    return fill(std::span(first, product(tensor.dims).value_or(0)));
  };
  switch (tensor.type) {
    case ElementType::fp32: return as(static_cast<float*>(data));
    case ElementType::fp64: return as(static_cast<double*>(data));
    case ElementType::fp16: return as(static_cast<_Float16*>(data));
    case ElementType::bf16: return as(static_cast<BFloat16*>(data));
    case ElementType::int8: return as(static_cast<int8_t*>(data));
    case ElementType::int16: return as(static_cast<int16_t*>(data));
    case ElementType::int32: return as(static_cast<int32_t*>(data));
    case ElementType::int64: return as(static_cast<int64_t*>(data));
    case ElementType::boolean:
    case ElementType::uint8: return as(static_cast<uint8_t*>(data));
    case ElementType::uint16: return as(static_cast<uint16_t*>(data));
    case ElementType::uint32: return as(static_cast<uint32_t*>(data));
    case ElementType::uint64: return as(static_cast<uint64_t*>(data));
    default: return fail(fmt::format("opscope cannot make values of type {}", name_of(tensor.type)));
  }
}

}  // namespace

Result<> fill_default(const Tensor& tensor, Random& random, void* data) {
  return with_elements(tensor, data, [&]<class T>(std::span<T> elements) {
    for (T& element : elements) element = static_cast<T>(std::is_integral_v<T> ? 1 : random.between(-1, 1));
    return Result<>();
  });
}

Result<> fill_with(const Tensor& tensor, const std::string& text, void* data) {
  std::string number = lowercase(text);
  if (tensor.type == ElementType::boolean) {
    if (!one_of(number, {"true", "false", "1", "0"}))
      return fail(fmt::format("\"{}\" is neither true nor false", text));
    number = one_of(number, {"true", "1"}) ? "1" : "0";
  }
  return with_elements(tensor, data, [&]<class T>(std::span<T> elements) -> Result<> {
    const auto value = parse_number<std::conditional_t<std::is_integral_v<T>, T, double>>(number);
    if (!value) return fail(fmt::format("\"{}\" is not a value of type {}", text, name_of(tensor.type)));
    std::ranges::fill(elements, static_cast<T>(*value));
    return {};
  });
}

}  // namespace opscope
