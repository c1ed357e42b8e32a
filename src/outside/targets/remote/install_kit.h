// The first part of a connection, in which the host talks to the target's shell: it finds the store's folder there,
// sends the kit unless the target has it, and starts opscope from it.
#pragma once

#include <string>

#include "common/base/files.h"
#include "outside/measure/progress.h"
#include "outside/targets/remote/link.h"

namespace opscope {

// Waits until the user has logged in, however long that takes. Returns the target's system and machine, as `uname -sm`
// prints them.
Result<std::string> await_shell(Link& link);

struct StartedKit {
  std::string architecture;
  Path store;  // on the target
};

// `system` is the result of await_shell. Afterwards, the link leads to opscope instead of the shell.
Result<StartedKit> start_kit(Link& link, const std::string& system, uint64_t store_limit, const Progress& progress);

// The way out when the store's file system is full.
std::string full_store_hint();

}  // namespace opscope
