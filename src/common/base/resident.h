// A process's resident memory, as the kernel counts it.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace opscope {

struct Resident {
  int64_t now_bytes = 0;
  int64_t peak_bytes = 0;
};

Resident resident_memory(pid_t process);

}  // namespace opscope
