#include "inside/allocations/native_origins.h"

#include <sys/auxv.h>
#include <sys/stat.h>

#include "common/tracefile/intern.h"
#include "inside/probe/probe.h"

namespace opscope::allocations {
namespace {

// The list is read without a lock, so its entries never change and are never freed.
struct KnownLibrary {
  uintptr_t base;
  uintptr_t start;
  uintptr_t end;
  std::string loaded_as;
  std::string path;
  uint64_t inode;
  bool is_allocator;
  const KnownLibrary* older;
};

constinit std::atomic<const KnownLibrary*> newest_library = nullptr;
constinit std::atomic<uint32_t> reused_places = 0;  // How often a library has taken the place of an unloaded one.

const KnownLibrary* known_library_in(uintptr_t start, uintptr_t end) {
  const KnownLibrary* known = newest_library;
  while (known != nullptr && (end <= known->start || start >= known->end)) known = known->older;
  return known;
}

std::string file_of(const Library& library) {
  // A program that was started through the loader has the loader as its executable.
  const char* program = getauxval(AT_BASE) != 0 ? "/proc/self/exe" : program_invocation_name;
  std::error_code error;
  const Path file = std::filesystem::canonical(*library.path != 0 ? library.path : program, error);
  return error ? library.path : file.native();
}

}  // namespace

void add_library(const Library& library) {
  KnownLibrary added{.base = library.base, .start = UINTPTR_MAX, .loaded_as = library.path};
  for (const auto& segment : library.segments) {
    if (segment.p_type != PT_LOAD) continue;
    added.start = std::min(added.start, library.base + segment.p_vaddr);
    added.end = std::max(added.end, library.base + segment.p_vaddr + segment.p_memsz);
  }
  const KnownLibrary* earlier = known_library_in(added.start, added.end);
  if (earlier != nullptr && earlier->base == added.base && earlier->loaded_as == added.loaded_as) return;
  added.path = file_of(library);
  if (struct stat status{}; stat(added.path.c_str(), &status) == 0) added.inode = status.st_ino;
  added.is_allocator = is_allocator(library);
  added.older = newest_library;
  newest_library = new KnownLibrary(std::move(added));
  if (earlier != nullptr) ++reused_places;
}

bool is_in_allocator(const void* address) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  const KnownLibrary* library = known_library_in(at, at + 1);
  return library != nullptr && library->is_allocator;
}

uint32_t native_origin(const void* caller) {
  const auto at = reinterpret_cast<uintptr_t>(caller);
  const uint64_t generation = attachment.number << 32 | reused_places.load(std::memory_order_relaxed);
  return recorder::intern(recorder::Fingerprint().add(generation).add(at), [&] {
    const KnownLibrary* library = known_library_in(at, at + 1);
    if (library == nullptr) return AllocationOrigin{.location = {.file = "[unknown]"}};
    // The call may be the last instruction of its function.
    return AllocationOrigin{
        .location = {.file = library->path}, .address = at - 1 - library->base, .inode = library->inode};
  });
}

}  // namespace opscope::allocations
