// Finds the C API in the Python module, which holds it but does not export it.
#pragma once

#include "inside/probe/library.h"
#include "inside/runtimes/onnxruntime/api.h"

namespace opscope::onnxruntime {

// Loading the library that lies beside the module would be simpler, but it would then stand in for
// any other libonnxruntime.so.1 that the program loads.
Result<Api> find_hidden_api(const Library& module);

}  // namespace opscope::onnxruntime
