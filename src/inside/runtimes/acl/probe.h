// The probe of Arm Compute Library, as a shared library.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::acl {

Result<> attach(const Library& library);

// It has intercepted a scheduler.
bool at_work();

inline constexpr Probe probe{"acl", "_ZN11arm_compute9Scheduler3getEv", attach};

}  // namespace opscope::acl
