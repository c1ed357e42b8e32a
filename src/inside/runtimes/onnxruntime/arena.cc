// Under --memory, logs what ONNX Runtime takes from its arena, which gets only a few large blocks from the C allocator.

#include "inside/allocations/log.h"
#include "inside/probe/patch.h"
#include "inside/runtimes/onnxruntime/kernels.h"
#include "inside/runtimes/onnxruntime/probe.h"

namespace opscope::onnxruntime {
namespace {

using allocations::HeapAction;

[[gnu::always_inline]] inline void* take_from_arena(void* (*real)(void*, size_t), void* arena, size_t bytes) {
  return allocations::allocate(HeapAction::take_from_arena, bytes, [&] { return real(arena, bytes); });
}

void return_to_arena(void (*real)(void*, void*), void* arena, void* block) {
  if (block != nullptr && allocations::is_logged()) allocations::log_release(HeapAction::return_to_arena, block);
  real(arena, block);
}

}  // namespace

Result<> watch_arena(const Library& library) {
  if (!library.exports("OrtGetApiBase") && !library.exports(python_entry)) return {};
  // Each attachment offers the library again, and a vtable that has been changed cannot be found any more.
  const auto is_ours = [](const uintptr_t& word) { return is_replaced<take_from_arena>(&word); };
  if (std::ranges::any_of(library.relro(), is_ours)) return {};
  uintptr_t* vtable = find_arena_vtable(library);
  if (vtable == nullptr) return fail(ErrorId::unsupported, "the arena of this release of ONNX Runtime is not known");
  TRY(replace<return_to_arena>(library, &vtable[arena_return_slot]));
  return replace<take_from_arena>(library, &vtable[arena_take_slot]);
}

}  // namespace opscope::onnxruntime
