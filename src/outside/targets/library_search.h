// Finds the user's copy of a runtime on this machine.
#pragma once

#include <string>

#include "outside/measure/worker.h"
#include "outside/runtimes/runtime.h"

namespace opscope {

// The runtime's library in this folder. It is empty if there is none.
std::string library_in(const Path& folder, const LibraryLocation& location);

// The libraries that the system's loader finds by name, in the order in which it prefers them. They are listed
// once, at the first call.
const std::vector<Path>& system_libraries();

// Describes a worker that opens the runtime but no model. `given_library` is --runtime-lib. When that is empty, the
// library is looked for in the active Python or conda environment, and then on the loader's path.
Result<WorkerSpec> worker_for(const Runtime& runtime, const std::string& given_library);

}  // namespace opscope
