#include "common/tracefile/window.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <span>
#include <utility>

namespace opscope::recorder {
namespace {

struct MappedTrace {
  std::array<char, PATH_MAX> path;
  dev_t device;
  ino_t inode;
};

constinit MappedTrace mapped_trace{};
constinit std::atomic<uint64_t> bytes_in_windows = 0;

uint64_t page_bytes() {
  static const auto bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

std::span<char> pages_around(void* start, uint64_t size) {
  const uintptr_t before = reinterpret_cast<uintptr_t>(start) % page_bytes();
  return {static_cast<char*>(start) - before, tracefile::round_up(before + size, page_bytes())};
}

// Copies the header's mapping, and moves the copy to another part of the file. That needs no descriptor and no path, so
// it still works after the program has closed every descriptor, changed its user or entered a chroot.
void* map_through_header(tracefile::Header& header, uint64_t offset, size_t size) {
  void* address = mremap(&header, 0, size, MREMAP_MAYMOVE);
  if (address == MAP_FAILED || remap_file_pages(address, size, 0, offset / page_bytes(), MAP_NONBLOCK) == 0)
    return address;
  munmap(address, size);
  return MAP_FAILED;
}

// Emulators and sandboxes, such as qemu and gVisor, lack the calls above.
void* map_through_path(uint64_t offset, size_t size) {
  // The path may lead to a file of the program's by now, which must not even be opened.
  struct stat status{};
  if (stat(mapped_trace.path.data(), &status) != 0 || status.st_dev != mapped_trace.device ||
      status.st_ino != mapped_trace.inode)
    return MAP_FAILED;
  const Descriptor file(open(mapped_trace.path.data(), O_RDWR | O_CLOEXEC));
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), static_cast<off_t>(offset));
}

}  // namespace

Result<tracefile::Header*> map_header(const Path& trace, tracefile::Header* previous) {
  const Descriptor file(open(trace.c_str(), O_RDWR | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return fail_errno(ErrorId::file, trace.native());
  tracefile::Header found{};
  if (pread(file.get(), &found, sizeof found, 0) != sizeof found || found.magic != tracefile::magic ||
      found.version != tracefile::format_version || found.capacity > static_cast<uint64_t>(status.st_size) ||
      found.finished != 0) {
    return fail(ErrorId::file, fmt::format("{}: not a trace that is open for writing", trace.native()));
  }
  const size_t length = tracefile::round_up(sizeof found, page_bytes());
  void* address =
      mmap(previous, length, PROT_READ | PROT_WRITE, MAP_SHARED | (previous ? MAP_FIXED : 0), file.get(), 0);
  if (address == MAP_FAILED)
    return fail_errno(ErrorId::system, fmt::format("cannot map {}", trace.native()), "raise ulimit -v");
  mapped_trace = {.device = status.st_dev, .inode = status.st_ino};
  trace.native().copy(mapped_trace.path.data(), mapped_trace.path.size() - 1);
  return static_cast<tracefile::Header*>(address);
}

tracefile::ChunkHeader* map_chunk(tracefile::Header& header, uint64_t offset, uint32_t size) {
  const uint64_t before = offset % page_bytes();
  const size_t length = tracefile::round_up(before + size, page_bytes());
  void* address = map_through_header(header, offset - before, length);
  if (address == MAP_FAILED) {
    const int first_error = errno;
    address = map_through_path(offset - before, length);
    errno = first_error;
  }
  if (address == MAP_FAILED) return nullptr;
  // After mlockall(MCL_FUTURE), the chunk would count against the memory that the program may lock.
  munlock(address, length);
  if (size == huge_page_bytes) madvise(address, length, MADV_HUGEPAGE);
  bytes_in_windows += length;
  return reinterpret_cast<tracefile::ChunkHeader*>(static_cast<char*>(address) + before);
}

bool allocate_chunk(tracefile::ChunkHeader* chunk, uint32_t size) {
  const std::span<char> pages = pages_around(chunk, size);
  // EINVAL means a kernel before 5.14, which lacks this advice, so we go on without it.
  return madvise(pages.data(), pages.size(), MADV_POPULATE_WRITE) == 0 || errno == EINVAL;
}

void unmap_chunk(tracefile::ChunkHeader* chunk, uint32_t size) {
  const std::span<char> pages = pages_around(chunk, size);
  munmap(pages.data(), pages.size());
  bytes_in_windows -= pages.size();
}

// Reading a hole takes no room on a disk, but it does on a tmpfs. So only the pages that will be used next are read,
// and only while there is ample room. A ring may jump elsewhere, and would never free them.
bool PageWarmer::keep_ahead(tracefile::Header& header) {
  constexpr int64_t ample_room = 16 * huge_page_bytes;
  const uint64_t end = tracefile::observe(header.end);
  const bool is_busy = std::exchange(last_end_, end) != end && end >= huge_page_bytes / 2;
  if (!is_busy || header.is_ring != 0 || tracefile::observe(header.room) < ample_room) return false;
  warm_until_ = std::max(warm_until_, end);
  const uint64_t wanted =
      std::min(end + huge_page_bytes, tracefile::observe(header.capacity) / huge_page_bytes * huge_page_bytes);
  if (warm_until_ >= wanted) return false;
  while (warm_until_ < wanted) {
    const auto size = static_cast<uint32_t>(huge_page_bytes - warm_until_ % huge_page_bytes);
    tracefile::ChunkHeader* unclaimed = map_chunk(header, std::exchange(warm_until_, warm_until_ + size), size);
    if (unclaimed == nullptr) break;
    const std::span<char> pages = pages_around(unclaimed, size);
    madvise(pages.data(), pages.size(), MADV_POPULATE_READ);
    unmap_chunk(unclaimed, size);
  }
  return true;
}

uint64_t mapped_bytes() { return bytes_in_windows; }

}  // namespace opscope::recorder
