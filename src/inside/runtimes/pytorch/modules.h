// Records which nn.Module each operator runs in, for `record --modules` and for `run`. Modules exist only in Python, so
// python/opscope_modules.py finds them and calls back into modules.cc. The same hook on the import of torch._C starts
// the watch on custom operators and on torch.compile, whether or not modules are named.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::pytorch {

struct ModuleSite {
  uint32_t site;
  uint32_t model;
};

// The innermost module that this thread is running. Both members are 0 outside any module.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ModuleSite running_module{};

std::string path_of_module(uint32_t site);  // It is empty for the outermost module.

Result<> attach_modules(const Library& library);
void watch_imported_torch();

// THPVariableClass is a variable that only libtorch_python exports.
inline constexpr Probe modules_probe{
    .runtime = "pytorch", .symbols = "THPVariableClass", .attach = attach_modules, .catch_up = watch_imported_torch};

}  // namespace opscope::pytorch
