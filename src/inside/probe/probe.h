// A probe watches one runtime from inside a process and writes spans.
#pragma once

#include <string_view>

#include "common/base/result.h"
#include "inside/probe/library.h"

namespace opscope {

struct Probe {
  std::string_view runtime;
  std::string_view symbol;  // the library that exports this is the runtime

  // Called once the library is relocated, perhaps before its constructors and before the agent's
  // own, so a probe's globals must be constinit. An error says why the probe stays out.
  Result<> (*attach)(const Library& library);
};

}  // namespace opscope
