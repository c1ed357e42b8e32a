// Under --memory, tells PyTorch's tensors from other allocations. All of them come from one pair of functions in
// libc10.

#include "inside/allocations/log.h"
#include "inside/probe/patch.h"
#include "inside/runtimes/pytorch/probe.h"

namespace opscope::pytorch {
namespace {

[[gnu::always_inline]] inline void* allocate_tensor(void* (*real)(size_t), size_t bytes) {
  return allocations::allocate(allocations::HeapAction::allocate_tensor, bytes, [&] { return real(bytes); });
}

void free_tensor(void (*real)(void*), void* block) {
  allocations::release(block, [&] { real(block); });
}

}  // namespace

Result<> watch_allocator(const Library& library) {
  constexpr std::string_view allocate = "_ZN3c109alloc_cpuEm";
  if (!mark_once(library, allocate)) return {};
  TRY(redirect<free_tensor, 2>(library, "_ZN3c108free_cpuEPv"));
  return redirect<allocate_tensor, 2>(library, allocate);
}

}  // namespace opscope::pytorch
