// An ONNX model without its weights' data: small enough to keep in a trace, and all that parse_onnx reads.
#pragma once

#include <string>
#include <string_view>

namespace opscope {

// Empty when `model` is not protobuf.
std::string onnx_skeleton(std::string_view model);

}  // namespace opscope
