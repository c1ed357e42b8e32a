// Reads the structure of an ONNX file. Weights are skipped, not read.
#pragma once

#include <string_view>

#include "common/base/files.h"
#include "common/graph/graph.h"

namespace opscope {

inline constexpr int onnx_depth_limit = 64;            // bodies and functions inside each other
inline constexpr size_t onnx_layer_limit = 1'000'000;  // with functions written out

// Calls of the model's own functions are replaced by their layers, as the runtime replaces them.
Result<Graph> parse_onnx(std::string_view bytes);

// Its errors name the path, and say what the file is when it is something else.
Result<Graph> read_onnx(const Path& path);

}  // namespace opscope
