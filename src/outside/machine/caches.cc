#include "outside/machine/caches.h"

#include <cstdlib>
#include <map>
#include <set>

#include "outside/machine/arm_cores.h"

namespace opscope {

std::vector<MemoryPeak> find_caches(const std::vector<int>& cores, const Path& root) {
  struct Cache {
    int64_t size_bytes = 0;
    std::set<std::string> core_groups;  // Each group of cores shares one copy of this cache.
  };
  std::map<int64_t, Cache> levels;
  for (const int core : cores) {
    for (int index = 0;; ++index) {
      const auto attribute = [&](const char* name) {
        return read_text(root / fmt::format("sys/devices/system/cpu/cpu{}/cache/index{}/{}", core, index, name));
      };
      const std::string type = attribute("type");
      if (type.empty()) break;
      const int64_t size_bytes = std::strtoll(attribute("size").c_str(), nullptr, 10) * 1024;  // Such as "32K".
      if (type.starts_with("Instruction") || size_bytes <= 0) continue;
      Cache& level = levels[std::strtoll(attribute("level").c_str(), nullptr, 10)];
      level.size_bytes = std::max(level.size_bytes, size_bytes);
      level.core_groups.insert(attribute("shared_cpu_list"));
    }
  }
  // Some boards' device trees give the sizes of only the outer caches.
  if (!levels.contains(1)) {
    if (auto usual = usual_arm_caches(cores); !usual.empty()) return usual;
  }
  std::vector<MemoryPeak> caches;
  for (const auto& [number, level] : levels)
    caches.push_back({fmt::format("L{}", number), level.size_bytes, static_cast<int>(level.core_groups.size())});
  return caches;
}

}  // namespace opscope
