// Finds the library that called an allocator. It never asks the dynamic loader, whose lock the caller may not take.
#pragma once

#include "inside/probe/library.h"

namespace opscope::allocations {

inline bool is_allocator(const Library& library) { return library.exports("malloc"); }

// The caller holds the probes' lock. A library that is known already is left as it is.
void add_library(const Library& library);

bool is_in_allocator(const void* address);

// Returns the id of the AllocationOrigin of a call that returns to `caller`.
uint32_t native_origin(const void* caller);

}  // namespace opscope::allocations
