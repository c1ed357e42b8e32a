#include "inside/agent/pinned_libraries.h"

#include <dlfcn.h>

#include <set>
#include <string>

#include "inside/probe/probe.h"

namespace opscope::agent {
namespace {

// The lock keeps a fork from copying the loader's list while it is locked too.
std::vector<std::string> paths_of_libraries() {
  const auto lock = lock_probes();
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace

PinnedLibraries::PinnedLibraries() {
  std::set<uintptr_t> bases;
  for (const std::string& path : paths_of_libraries()) {
    // This waits for a thread that is loading the library, and fails if that thread has failed.
    void* handle = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    handles_.push_back(handle);
    if (link_map* map = nullptr; dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0)
      bases.insert(map->l_addr);
  }
  const auto lock = lock_probes();
  libraries_ = loaded_libraries();
  std::erase_if(libraries_, [&](const Library& library) { return !bases.contains(library.base); });
}

PinnedLibraries::~PinnedLibraries() {
  for (void* handle : handles_) dlclose(handle);
}

}  // namespace opscope::agent
