// Shows the observer the tensors of the graph that really runs, with its fusions and layouts.
#pragma once

#include "inside/probe/observing.h"
#include "inside/runtimes/onnxruntime/kernels.h"

namespace opscope::onnxruntime {

// Calls `real`. The API gives no access to a call's outputs, so each is shown when a later node is about to read it.
Status compute_observed(const Api& api, Compute* real, const Kernel* kernel, OrtKernelContext* context, uint32_t site);

}  // namespace opscope::onnxruntime
