// The probes for the shared libraries in ExecuTorch's Python wheel.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::executorch {

Result<> attach(const Library& library);
Result<> attach_xnnpack_backend(const Library& library);

inline constexpr Probe probe{.runtime = "executorch",
                             .symbols = "_ZN10executorch7runtime6Method7executeEv",
                             .attach = attach,
                             .misses_when_late = "the methods that were loaded before",
                             .misses_when_attached = misses_of_late_runs};

inline constexpr Probe xnnpack_backend_probe{
    "executorch",
    "_ZN10executorch8backends7xnnpack8delegate11XNNCompiler12compileModelEPKvmPNS2_11XNNExecutorEPNS2_"
    "15XNNWeightsCacheEP13xnn_workspacePKNS_7runtime12NamedDataMapEb",
    attach_xnnpack_backend};

std::span<const Probe> probes();

}  // namespace opscope::executorch
