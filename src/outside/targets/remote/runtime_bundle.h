// Gathers a runtime's library on this machine, with all that it loads, to send it to a target.
#pragma once

#include <optional>

#include "outside/runtimes/runtime.h"
#include "outside/targets/remote/bundle.h"

namespace opscope {

struct RuntimeBundle {
  Bundle files;
  std::string library;  // its name in `files`
};

// The copy that a local run would use. Fails if it cannot run on `architecture`. `given` is --runtime-lib.
Result<RuntimeBundle> bundle_local_runtime(const Runtime& runtime, const std::string& given,
                                           const std::string& architecture);

// The copy in a wheel that was unpacked for another architecture. If there is none, the error says how to fetch it.
Result<RuntimeBundle> bundle_runtime_from_wheel(const Runtime& runtime, const std::string& architecture);

}  // namespace opscope
