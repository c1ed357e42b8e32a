// The environment that tells the agent in a recorded program what to do.
#pragma once

namespace opscope {

// The path of modules.py, when PyTorch's modules are to be named.
inline constexpr const char* modules_variable = "OPSCOPE_MODULES";

// oneDNN reports its primitives to the ITT collector that the first names. Level 1 leaves out the
// copies that it would report on each worker thread.
inline constexpr const char* itt_collector_variable = "INTEL_LIBITTNOTIFY64";
inline constexpr const char* itt_level_variable = "DNNL_ITT_TASK_LEVEL";

}  // namespace opscope
