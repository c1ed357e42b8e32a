// The observer that probes show their runtime's tensors to, under `compare --accuracy`.
#pragma once

#include "common/base/observed.h"

namespace opscope {

// It is set only on the thread that runs a worker's model, and only during an observed run.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local TensorObserver* tensor_observer = nullptr;

}  // namespace opscope
