#include "outside/machine/cache_folder.h"

#include <cstdlib>

namespace opscope {

Path cache_folder() {
  for (const auto& [variable, folder] :
       {std::pair{"OPSCOPE_CACHE", ""}, {"XDG_CACHE_HOME", "opscope"}, {"HOME", ".cache/opscope"}}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != 0) return Path(value) / folder;
  }
  return {};
}

}  // namespace opscope
