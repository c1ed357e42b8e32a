// Shows the observer what PyTorch's operators return. It sees the same calls as a profile does, even those inside a
// fused layer, and it changes none of PyTorch's choices as a hook or a mode in Python would.
#pragma once

#include "inside/runtimes/pytorch/layout.h"

namespace opscope::pytorch {

// A callback for operators. Keeping their outputs takes time, so it is registered only in a worker that is observed.
Callback observing_callback(const Library& library, const char* (*name_of)(const RecordFunction&));

}  // namespace opscope::pytorch
