// Imports the `.xplane.pb` files that JAX's and TensorFlow's profilers write.
#pragma once

#include "outside/import/base/input.h"
#include "outside/trace/trace.h"

namespace opscope {

bool is_xspace(std::string_view head);

Result<Trace> import_xspace(Input& input);

}  // namespace opscope
