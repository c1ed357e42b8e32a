// Records the operators of torch.library.custom_op. Recent releases of PyTorch call them through a second dispatcher,
// which works on Python objects and runs no RecordFunction callback.
#pragma once

#include "inside/probe/python.h"

namespace opscope::pytorch {

// `module` is torch._C, before any operator is defined. A release without the second dispatcher is left as it is.
void watch_custom_operators(python::Object* module);

}  // namespace opscope::pytorch
