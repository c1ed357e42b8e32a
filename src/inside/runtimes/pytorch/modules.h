// Names PyTorch's modules, for `record --modules`. Only Python knows them, so modules.py does the work.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::pytorch {

struct ModuleSite {
  uint32_t site;
  uint32_t model;
};

// The innermost one on this thread; zeros outside any.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ModuleSite running_module{};

Result<> attach_modules(const Library& library);

// A variable that only libtorch_python has.
inline constexpr Probe modules_probe{"pytorch", "THPVariableClass", attach_modules};

}  // namespace opscope::pytorch
