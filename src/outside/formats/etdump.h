// Writes ExecuTorch's ETDump, for its Inspector.
#pragma once

#include <string>

#include "outside/trace/trace.h"

namespace opscope {

// The runs that are not warm-up, in nanoseconds. XNNPACK's operators become delegate events.
Result<std::string> to_etdump(const Trace& trace);

}  // namespace opscope
