// The probe for AOTInductor's packages. Each is a shared library whose kernels, and whose calls of PyTorch, go through
// its table of imports. So the probe sees them however the package was compiled, and whatever language loads it.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::pytorch {

Result<> attach_package(const Library& library);

inline constexpr Probe package_probe{
    .runtime = "pytorch", .symbols = "AOTInductorModelContainerCreateWithDevice", .attach = attach_package};

}  // namespace opscope::pytorch
