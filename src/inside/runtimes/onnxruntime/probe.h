// The probe for ONNX Runtime. It attaches to the shared library, and to the Python module, which has its own copy of
// the runtime. The CUDA provider's kernels are in a library of their own, which either copy loads when it needs it.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::onnxruntime {

Result<> attach(const Library& library);
Result<> attach_cuda_provider(const Library& library);
bool is_cuda_provider(const Library& library);
void watch_imported_module();
Result<> watch_arena(const Library& library);

inline constexpr std::string_view python_entry = "PyInit_onnxruntime_pybind11_state";

inline constexpr Probe probe{.runtime = "onnxruntime",
                             .symbols = "OrtGetApiBase PyInit_onnxruntime_pybind11_state",
                             .attach = attach,
                             .misses_when_late = "which session a node belongs to, in Python",
                             .misses_when_attached = "",
                             .catch_up = watch_imported_module,
                             .watch_allocator = watch_arena};

inline constexpr Probe cuda_probe{
    .runtime = probe.runtime, .symbols = "GetProvider", .attach = attach_cuda_provider, .recognises = is_cuda_provider};

std::span<const Probe> probes();

}  // namespace opscope::onnxruntime
