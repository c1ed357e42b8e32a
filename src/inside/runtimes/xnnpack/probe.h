// The probe for XNNPACK, when it is a shared library.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::xnnpack {

Result<> attach(const Library& library);

// True once the probe has seen an xnn_runtime being created.
bool sees_calls();

inline constexpr Probe probe{.runtime = "xnnpack",
                             .symbols = "xnn_get_runtime_profiling_info",
                             .attach = attach,
                             .misses_when_late = "the runtimes that were created before",
                             .sees_calls = sees_calls,
                             .misses_when_attached = misses_of_late_runs};

std::span<const Probe> probes();

}  // namespace opscope::xnnpack
