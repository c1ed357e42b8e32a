// --memory: redirects the C allocator, whichever library provides it, and operator new and mmap.
#pragma once

#include "common/base/result.h"
#include "inside/probe/library.h"

namespace opscope::allocations {

// `libraries` are all that are loaded, the program first. The caller holds the probes' lock, and must not apply the
// redirections to libopscope, whose own allocations are not the program's. In a program that is not
// position-independent libopscope's calls of free() may be logged all the same, which does no harm.
Result<> watch_allocators(std::span<const Library> libraries);

}  // namespace opscope::allocations
