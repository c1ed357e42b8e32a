#include "inside/allocations/allocators.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/text.h"
#include "inside/allocations/log.h"
#include "inside/allocations/native_origins.h"
#include "inside/allocations/python_origins.h"
#include "inside/probe/patch.h"

namespace opscope::allocations {
namespace {

// Functions that differ only in their later parameters share a handler, which passes those registers on as they came.
using Word = uintptr_t;

[[gnu::always_inline]] inline void* with_size_first(void* (*real)(size_t, Word, Word), size_t bytes, Word a, Word b) {
  return allocate(HeapAction::allocate, bytes, [&] { return real(bytes, a, b); });
}

[[gnu::always_inline]] inline void* with_alignment_first(void* (*real)(size_t, size_t), size_t alignment,
                                                         size_t bytes) {
  return allocate(HeapAction::allocate, bytes, [&] { return real(alignment, bytes); });
}

[[gnu::always_inline]] inline void* zeroed(void* (*real)(size_t, size_t), size_t count, size_t bytes) {
  return allocate(HeapAction::allocate, count * bytes, [&] { return real(count, bytes); });
}

[[gnu::always_inline]] inline int into_pointer(int (*real)(void**, size_t, size_t), void** block, size_t alignment,
                                               size_t bytes) {
  int error = 0;
  allocate(HeapAction::allocate, bytes,
           [&] { return (error = real(block, alignment, bytes)) == 0 ? *block : nullptr; });
  return error;
}

[[gnu::always_inline]] inline void* resize(void* (*real)(void*, size_t), void* old, size_t bytes) {
  if (old == nullptr || !is_logged()) return allocate(HeapAction::allocate, bytes, [&] { return real(old, bytes); });
  const uint64_t before = recorder::ticks();
  return allocate(HeapAction::allocate, bytes, [&] {
    void* block = real(old, bytes);
    if (block != nullptr || bytes == 0) log_release(HeapAction::free, old, 0, before);
    return block;
  });
}

void free_block(void (*real)(void*, Word, Word), void* block, Word a, Word b) {
  release(block, [&] { real(block, a, b); });
}

size_t whole_pages(size_t bytes) { return tracefile::round_up(bytes, static_cast<uint64_t>(getpagesize())); }

// An allocator also maps memory on threads of its own, while it holds locks that logging might need.
[[gnu::always_inline]] inline bool is_mapping_logged() {
  return is_logged() && !is_in_allocator(__builtin_return_address(0));
}

// Files and reserved addresses are not the program's heap, but they may take the place of a part of it.
[[gnu::always_inline]] inline void* map_pages(void* (*real)(void*, size_t, int, int, int, off_t), void* wanted,
                                              size_t bytes, int protection, int flags, int file, off_t offset) {
  if (!is_mapping_logged()) return real(wanted, bytes, protection, flags, file, offset);
  const Scoped inside(nesting, Nesting::allocator);
  void* pages = real(wanted, bytes, protection, flags, file, offset);
  if (pages == MAP_FAILED) return pages;
  if ((flags & MAP_ANONYMOUS) != 0 && protection != PROT_NONE) {
    log_allocation(HeapAction::map, pages, bytes, __builtin_return_address(0));
  } else if ((flags & MAP_FIXED) != 0) {
    log_release(HeapAction::unmap, pages, whole_pages(bytes));
  }
  return pages;
}

[[gnu::always_inline]] inline int unmap_pages(int (*real)(void*, size_t), void* pages, size_t bytes) {
  if (!is_mapping_logged()) return real(pages, bytes);
  const Scoped inside(nesting, Nesting::allocator);
  const uint64_t before = recorder::ticks();
  const int failed = real(pages, bytes);
  if (failed == 0) log_release(HeapAction::unmap, pages, whole_pages(bytes), before);
  return failed;
}

[[gnu::always_inline]] inline void* remap_pages(void* (*real)(void*, size_t, size_t, int, void*), void* old,
                                                size_t old_bytes, size_t bytes, int flags, void* wanted) {
  if (!is_mapping_logged()) return real(old, old_bytes, bytes, flags, wanted);
  const Scoped inside(nesting, Nesting::allocator);
  const uint64_t before = recorder::ticks();
  void* pages = real(old, old_bytes, bytes, flags, wanted);
  if (pages == MAP_FAILED) return pages;
  log_release(HeapAction::unmap, old, whole_pages(old_bytes), before);
  log_allocation(HeapAction::remap, pages, bytes, __builtin_return_address(0));
  return pages;
}

template <auto handler, size_t copies = usual_copies>
Result<> redirect_all(const Library& library, std::string_view names) {
  for (const std::string_view name : split(names, ' ')) {
    if (mark_once(library, name)) TRY(redirect<handler, copies>(library, name));
  }
  return {};
}

// The operators of the C++ library call malloc and free. They are redirected only to find out who called them.
Result<> watch_operator_new(const Library& library) {
  return redirect_all<with_size_first, 48>(
      library,
      "malloc valloc _Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t "
      "_ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t");
}

Result<> watch_allocator(const Library& library) {
  TRY(redirect_all<free_block, 48>(
      library,
      "free free_sized free_aligned_sized sdallocx _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t "
      "_ZdaPvRKSt9nothrow_t _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t "
      "_ZdaPvmSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t"));
  TRY(redirect_all<unmap_pages>(library, "munmap"));
  TRY(redirect_all<resize>(library, "realloc"));
  TRY(redirect_all<remap_pages>(library, "mremap"));
  TRY(redirect_all<map_pages>(library, "mmap mmap64"));
  TRY(redirect_all<zeroed>(library, "calloc"));
  TRY(redirect_all<with_alignment_first>(library, "aligned_alloc memalign"));
  TRY(redirect_all<into_pointer>(library, "posix_memalign"));
  return watch_operator_new(library);
}

bool is_cxx_library(const Library& library) {
  const std::string file = Path(library.path).filename();
  return file.starts_with("libstdc++.so") || file.starts_with("libc++abi.so");
}

}  // namespace

Result<> watch_allocators(std::span<const Library> libraries) {
  const Scoped inside(nesting, Nesting::allocator);
  if (static constinit bool has_started = false; !std::exchange(has_started, true) && recorder::logs_allocations())
    recorder::add_heap_event({HeapAction::start_program, recorder::ticks()});
  look_for_python(libraries);
  std::ranges::for_each(libraries, add_library);
  // Only the calls of libraries could be redirected, so the blocks that the program frees would look like leaks.
  if (is_allocator(libraries[0]))
    return fail(ErrorId::unsupported, "the program has its own malloc linked in, so only runtimes' tensors are seen");
  for (const Library& library : libraries) {
    if (is_allocator(library)) TRY(watch_allocator(library));
    if (is_cxx_library(library)) TRY(watch_operator_new(library));
  }
  return {};
}

}  // namespace opscope::allocations
