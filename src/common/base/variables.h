// The environment variables through which the command configures the agent in a recorded program.
#pragma once

namespace opscope {

// It is set when PyTorch's operators should be labelled with the modules that call them.
inline constexpr const char* modules_variable = "OPSCOPE_MODULES";

// A library reports its tasks to the ITT collector library that INTEL_LIBITTNOTIFY64 names. With
// DNNL_ITT_TASK_LEVEL=1, oneDNN reports each primitive only on the calling thread, and not again on each pool thread.
inline constexpr const char* itt_collector_variable = "INTEL_LIBITTNOTIFY64";
inline constexpr const char* itt_level_variable = "DNNL_ITT_TASK_LEVEL";

// The OpenCL loader, the CUDA driver and NVTX each load the library that their variable names.
inline constexpr const char* opencl_layers_variable = "OPENCL_LAYERS";
inline constexpr const char* cuda_injection_variable = "CUDA_INJECTION64_PATH";
inline constexpr const char* nvtx_injection_variable = "NVTX_INJECTION64_PATH";

// The GPU metrics to collect, separated by commas. They are collected for each kernel, or for each of the program's
// ranges if OPSCOPE_GPU_RANGES is set.
inline constexpr const char* gpu_metrics_variable = "OPSCOPE_GPU_METRICS";
inline constexpr const char* gpu_ranges_variable = "OPSCOPE_GPU_RANGES";

// The path of the CUPTI library, if the user chose one.
inline constexpr const char* cupti_variable = "OPSCOPE_CUPTI";

}  // namespace opscope
