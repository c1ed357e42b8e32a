#include "outside/sampling/name_origins.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>

#include "outside/sampling/code_file.h"

namespace opscope {

std::vector<AllocationOrigin> name_origins(std::vector<AllocationOrigin>& origins) {
  std::map<std::pair<std::string, uint64_t>, std::vector<AllocationOrigin*>> by_file;
  for (AllocationOrigin& origin : origins) {
    if (origin.inode != 0) by_file[{origin.location.file, origin.inode}].push_back(&origin);
  }
  std::vector<AllocationOrigin> named;
  for (const auto& [id, own] : by_file) {
    // In a container, or after an upgrade, the path leads to another file.
    struct stat status{};
    if (stat(id.first.c_str(), &status) != 0 || status.st_ino != id.second || !S_ISREG(status.st_mode)) continue;
    const Descriptor file(open(id.first.c_str(), O_RDONLY | O_CLOEXEC));
    const sampling::CodeFile code(file);
    for (AllocationOrigin* origin : own) {
      const auto function = code.function_at(origin->address);
      if (!function || function->name.empty()) continue;
      origin->location.function = function->readable_name();
      named.push_back(*origin);
    }
  }
  return named;
}

}  // namespace opscope
