// Finds the core on which another process does its work. `root` is the folder that holds /proc.
#pragma once

#include <sys/types.h>

#include <optional>

#include "common/base/files.h"

namespace opscope {

// The core that last ran the process's main thread.
std::optional<int> last_core_of(pid_t process, const Path& root = "/");

// Among the threads of a process and of its descendants that are running now, takes the one that has used the most CPU
// time, and returns its core. The result is empty if they all sleep.
std::optional<int> busiest_core_of(pid_t process, const Path& root = "/");

}  // namespace opscope
