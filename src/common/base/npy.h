// Parses NumPy's .npy format, in its versions 1 to 3.
#pragma once

#include <string_view>

#include "common/base/result.h"
#include "common/base/tensor.h"

namespace opscope {

struct NpyArray {
  Tensor tensor;  // Its type is unknown if the elements are of a type that NumPy itself lacks, such as bfloat16.
  std::string_view data;  // Points into the bytes that were parsed.
  size_t element_bytes = 0;
  bool is_unicode = false;  // Strings are UTF-32 if this is set, and bytes otherwise.
  bool is_big_endian = false;
  bool is_in_fortran_order = false;  // The first index varies fastest.
};

inline constexpr std::string_view npy_magic = "\x93NUMPY";  // The first bytes of every .npy file.

Result<NpyArray> parse_npy(std::string_view bytes);

bool numpy_has_type(ElementType type);

}  // namespace opscope
