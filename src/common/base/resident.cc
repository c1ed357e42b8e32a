#include "common/base/resident.h"

#include <unistd.h>

#include <cstdlib>

#include "common/base/files.h"

namespace opscope {

Resident resident_memory(pid_t process) {
  const std::string status = read_text(fmt::format("/proc/{}/status", process));
  const auto bytes = [&](std::string_view label) -> int64_t {
    const size_t at = status.find(label);
    return at == std::string::npos ? 0 : std::strtoll(&status[at + label.size()], nullptr, 10) * 1024;
  };
  return {bytes("VmRSS:"), bytes("VmHWM:")};
}

int64_t physical_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace opscope
