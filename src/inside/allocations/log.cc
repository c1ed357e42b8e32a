#include "inside/allocations/log.h"

#include "inside/allocations/native_origins.h"
#include "inside/allocations/python_origins.h"

namespace opscope::allocations {
namespace {

// Python takes smaller objects from pools of its own, so a smaller block is nearly always native code's.
constexpr size_t least_bytes_for_python = 512;
// An arena also allocates small blocks, to keep its books.
constexpr size_t least_arena_growth_bytes = 64 << 10;

uint32_t origin_of(HeapAction action, size_t bytes, const void* caller) {
  const Scoped host_errno(errno, errno);
  try {
    if (const uint32_t pool = action == HeapAction::map ? pool_origin(bytes, caller) : 0) return pool;
    const uint32_t python = bytes >= least_bytes_for_python ? python_origin() : 0;
    return python != 0 ? python : native_origin(caller);
  } catch (const std::exception&) {  // There was no memory for a new origin's text.
    return 0;
  }
}

}  // namespace

void log_allocation(HeapAction action, const void* block, size_t bytes, const void* caller) {
  if (nesting == Nesting::arena && action == HeapAction::allocate && bytes >= least_arena_growth_bytes)
    action = HeapAction::grow_arena;
  const Scoped inside(nesting, Nesting::allocator);
  const uint32_t origin = origin_of(action, bytes, caller);
  recorder::add_heap_event({action, recorder::ticks(), reinterpret_cast<uintptr_t>(block), bytes, origin});
}

void log_release(HeapAction action, const void* block, size_t bytes, uint64_t time) {
  const Scoped inside(nesting, Nesting::allocator);
  if (has_python_just_ended()) [[unlikely]]
    recorder::add_heap_event({HeapAction::end_python, time});
  recorder::add_heap_event({action, time, reinterpret_cast<uintptr_t>(block), bytes});
}

}  // namespace opscope::allocations
