// OpenVINO runs an fp32 model in a 16-bit type on processors that have instructions for one, unless it is told not to.
#pragma once

#include <fmt/format.h>

#include "common/base/tensor.h"
#include "common/base/warning.h"

namespace opscope::openvino {

inline bool is_lowered(ElementType precision) {
  return precision == ElementType::bf16 || precision == ElementType::fp16;
}

// `subject` says who chose `precision`, and `how_to_set` is how this user sets a property.
inline Warning lowered_precision(std::string_view subject, ElementType precision, std::string_view how_to_set) {
  return Warning{"lowered-precision", fmt::format("{} {}, so its results are less exact than in fp32; for fp32, use {}",
                                                  subject, name_of(precision), how_to_set)};
}

}  // namespace opscope::openvino
