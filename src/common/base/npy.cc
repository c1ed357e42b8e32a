#include "common/base/npy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {
namespace {

constexpr size_t most_npy_dimensions = 64;  // NumPy's own limit

using NpyCode = std::pair<std::string_view, ElementType>;
constexpr auto npy_codes = std::to_array<NpyCode>({
    {"f2", ElementType::fp16},
    {"f4", ElementType::fp32},
    {"f8", ElementType::fp64},
    {"i1", ElementType::int8},
    {"i2", ElementType::int16},
    {"i4", ElementType::int32},
    {"i8", ElementType::int64},
    {"u1", ElementType::uint8},
    {"u2", ElementType::uint16},
    {"u4", ElementType::uint32},
    {"u8", ElementType::uint64},
    {"b1", ElementType::boolean},
});

std::optional<std::string_view> text_between(std::string_view text, std::string_view before, char after) {
  const size_t start = text.find(before);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

// Returns an array without a shape or data, whose elements are as a code such as "<f4" or ">U12" describes them.
Result<NpyArray> array_of_code(std::string_view description) {
  const std::string_view code = description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
  if (const auto* known = std::ranges::find(npy_codes, code, &NpyCode::first); known != npy_codes.end())
    return NpyArray{.tensor = {known->second}, .element_bytes = static_cast<size_t>(bits_of(known->second) / 8)};
  if (const auto size = code.size() > 1 ? parse_number<uint32_t>(code.substr(1)) : std::nullopt) {
    if (code[0] == 'U')
      return NpyArray{.tensor = {ElementType::string}, .element_bytes = sizeof(char32_t) * *size, .is_unicode = true};
    if (code[0] == 'S') return NpyArray{.tensor = {ElementType::string}, .element_bytes = *size};
    if (code[0] == 'V' || code == "f1") return NpyArray{.element_bytes = *size};
  }
  if (code == "O") {
    return fail(ErrorId::bad_input, "it holds pickled Python objects",
                "convert it, for example with astype(str) or astype(numpy.float32)");
  }
  return fail(ErrorId::bad_input,
              fmt::format("its element type is {}, which opscope cannot read", description.substr(0, 40)),
              "convert it, for example with astype(numpy.float32)");
}

}  // namespace

Result<NpyArray> parse_npy(std::string_view bytes) {
  const auto damaged = [] {
    return fail(ErrorId::bad_input, "the array is cut short or damaged", "save it again with numpy.save");
  };
  if (bytes.starts_with("PK")) {
    return fail(ErrorId::bad_input, "it is an .npz archive, not one array",
                "give it to --inputs, or save the array with numpy.save");
  }
  if (!bytes.starts_with(npy_magic)) return fail(ErrorId::bad_input, "not a NumPy array", "save it with numpy.save");
  if (bytes.size() < 12 || bytes[6] < 1 || bytes[6] > 3) return damaged();
  const size_t header_start = bytes[6] == 1 ? 10 : 12;
  uint32_t header_size = 0;
  std::memcpy(&header_size, &bytes[8], header_start - 8);
  if (header_start + header_size > bytes.size()) return damaged();

  // The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }
  std::string header(bytes.substr(header_start, header_size));
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  const auto shape = text_between(header, "'shape':(", ')');
  if (!shape || std::ranges::count(*shape, ',') > static_cast<int64_t>(most_npy_dimensions)) return damaged();
  const std::string_view description = text_between(header, "'descr':'", '\'').value_or("a record");
  NpyArray array = TRY(array_of_code(description));
  array.is_big_endian = description.starts_with('>');
  array.is_in_fortran_order = contains(header, "'fortran_order':True");

  array.data = bytes.substr(header_start + header_size);
  for (std::string_view dim : split(*shape, ',')) {
    if (dim.ends_with('L')) dim.remove_suffix(1);  // Python 2 wrote its long integers so.
    if (!dim.empty()) array.tensor.dims.push_back(parse_number<int64_t>(dim).value_or(-1));
  }
  const auto size =
      product(std::array{product(array.tensor.dims).value_or(-1), static_cast<int64_t>(array.element_bytes)});
  if (!size || *size > std::ssize(array.data)) return damaged();
  array.data = array.data.substr(0, *size);
  return array;
}

bool numpy_has_type(ElementType type) { return std::ranges::count(npy_codes, type, &NpyCode::second) != 0; }

}  // namespace opscope
