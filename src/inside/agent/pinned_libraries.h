// The libraries of a running program, whose other threads may be loading and unloading some at this moment.
#pragma once

#include <vector>

#include "inside/probe/library.h"

namespace opscope::agent {

// Each of them has been relocated, and stays loaded until the destructor. The caller must not hold the probes' lock.
class PinnedLibraries {
 public:
  PinnedLibraries();
  PinnedLibraries(const PinnedLibraries&) = delete;
  PinnedLibraries& operator=(const PinnedLibraries&) = delete;
  ~PinnedLibraries();

  const std::vector<Library>& libraries() const { return libraries_; }

 private:
  std::vector<void*> handles_;
  std::vector<Library> libraries_;
};

}  // namespace opscope::agent
