// The fast probe of ONNX Runtime.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::onnxruntime {

Result<> attach(const Library& library);

inline constexpr Probe probe{"onnxruntime", "OrtGetApiBase", attach};

}  // namespace opscope::onnxruntime
