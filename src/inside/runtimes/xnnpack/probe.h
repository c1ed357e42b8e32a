// The probe of XNNPACK, as a shared library.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::xnnpack {

Result<> attach(const Library& library);

inline constexpr Probe probe{"xnnpack", "xnn_get_runtime_profiling_info", attach};

}  // namespace opscope::xnnpack
