// Writes an event for each call of an allocator. The C allocator's handlers and those of runtimes' allocators share it.
#pragma once

#include "common/tracefile/recorder.h"
#include "inside/probe/scoped.h"

namespace opscope::allocations {

using tracefile::HeapAction;

// What a thread is in the middle of. The calls that an allocator makes, to itself or to mmap, are not logged again.
enum class Nesting : uint8_t { none, allocator, arena };
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Nesting nesting = Nesting::none;

inline bool is_logged() { return nesting != Nesting::allocator && recorder::logs_allocations(); }

// Another thread may get a block as soon as it is free. So a release has a time from before the real call, and an
// allocation one from after it. Both functions keep errno.
void log_allocation(HeapAction action, const void* block, size_t bytes, const void* caller);
void log_release(HeapAction action, const void* block, size_t bytes = 0, uint64_t time = recorder::ticks());

// Returns the block from `call`, which allocates it. A handler that uses this must be inlined into its entry point, so
// that the return address is the program's.
[[gnu::always_inline]] inline void* allocate(HeapAction action, size_t bytes, const auto& call) {
  if (!is_logged()) return call();
  void* block = nullptr;
  {
    const Scoped inside(nesting, action == HeapAction::take_from_arena ? Nesting::arena : Nesting::allocator);
    block = call();
  }
  if (block != nullptr) log_allocation(action, block, bytes, __builtin_return_address(0));
  return block;
}

[[gnu::always_inline]] inline void release(const void* block, const auto& call) {
  if (block == nullptr || !is_logged()) return call();
  log_release(HeapAction::free, block);
  const Scoped inside(nesting, Nesting::allocator);
  call();
}

}  // namespace opscope::allocations
