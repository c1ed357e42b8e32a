// Finds the line of Python on whose behalf a thread allocates. Only a thread changes its own frames, so it can read
// them without the interpreter's lock, which it may not hold.
#pragma once

#include "inside/probe/library.h"

namespace opscope::allocations {

// `libraries` are all that are loaded, the program first.
void look_for_python(std::span<const Library> libraries);

// Returns the id of an AllocationOrigin, or 0 if the thread runs no Python that can be read.
uint32_t python_origin();

// Returns the id of the origin of Python's pools, or 0 if the mapping is not one.
uint32_t pool_origin(size_t mapped_bytes, const void* caller);

// Returns true once, when the interpreter has begun to shut down.
bool has_python_just_ended();

}  // namespace opscope::allocations
