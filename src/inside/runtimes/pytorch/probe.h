// The probe for PyTorch's operators and for the ranges that record_function marks.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::pytorch {

Result<> attach(const Library& library);
Result<> watch_allocator(const Library& library);

inline constexpr Probe probe{.runtime = "pytorch",
                             .symbols = "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE",
                             .attach = attach,
                             .misses_when_late = "oneDNN's primitives, if it has run one already",
                             .misses_when_attached = "oneDNN's primitives, and custom operators that Python dispatches",
                             .watch_allocator = watch_allocator};

std::span<const Probe> probes();

}  // namespace opscope::pytorch
