// The probe of XNNPACK, as a shared library.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::xnnpack {

Result<> attach(const Library& library);

// It has seen a runtime created.
bool at_work();

inline constexpr Probe probe{"xnnpack", "xnn_get_runtime_profiling_info", attach,
                             "the runtimes that were created before"};

}  // namespace opscope::xnnpack
