// Borrows one thread of a running process for a moment, at a point where it may call pthread_create.
#pragma once

#include <sys/types.h>

#include <vector>

#include "outside/attach/process_memory.h"

namespace opscope {

struct Injection {
  pid_t process = 0;
  const ProcessMemory& memory;
  // A thread that is running code of these may hold the allocator's lock or the loader's. The C library comes first.
  std::vector<LoadedImage> locking_images;
  uint64_t stub_address = 0;
  std::string stub;
  uint64_t request = 0;
};

// Writes the stub and sends a thread to it. Only that thread is stopped. If the process may not be traced, the error
// has the id `forbidden`.
Result<> inject(const Injection& injection);

}  // namespace opscope
