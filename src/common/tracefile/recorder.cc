#include "common/tracefile/recorder.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace opscope::recorder {
namespace {

using detail::header;
using tracefile::ChunkHeader;
using tracefile::ChunkKind;

constexpr uint64_t kibibyte = 1024;

struct ThreadState {
  uint32_t lane;
  ChunkHeader* spans;
  ChunkHeader* records;
  uint32_t records_used;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState state{};
constinit size_t mapped_size = 0;

uint32_t next_id(uint32_t& last) { return std::atomic_ref(last).fetch_add(1) + 1; }
void count_drop() { std::atomic_ref(header->dropped).fetch_add(1, std::memory_order_relaxed); }

uint64_t page_bytes() {
  static const auto bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

int advise(void* start, uint64_t size, int advice) {
  const uintptr_t before = reinterpret_cast<uintptr_t>(start) % page_bytes();
  return madvise(static_cast<char*>(start) - before, size + before, advice);
}

// Gives this process a number if it has none, and resets this thread's state if the thread is new or was copied by a
// fork. Such a thread owns no chunks.
void join_process() {
  if (uint32_t unnumbered = 0; tracefile::observe(*detail::process) == unnumbered)
    std::atomic_ref(*detail::process).compare_exchange_strong(unnumbered, next_id(header->last_process));
  const uint32_t process = tracefile::observe(*detail::process);
  if (detail::cursor.process == process) return;
  state = {};
  detail::cursor = {.process = process};
}

// Reserves `size` bytes of the file and returns their offset, or 0 if there is no room. The command closes the trace by
// setting `full` and then moving `end`, so no reservation can succeed after the command has read `end`.
uint64_t reserve_bytes(uint64_t size) {
  const std::atomic_ref end(header->end);
  for (uint64_t offset = end.load();;) {
    if (std::atomic_ref(header->full).load() != 0 || offset + size > tracefile::observe(header->capacity)) return 0;
    if (end.compare_exchange_weak(offset, offset + size)) return offset;
  }
}

// Releases written pages, which would otherwise count towards the profiled program's resident memory. The data stays
// in the file, and a thread that still writes to such a page just faults it in again.
void release_written_pages(ChunkHeader* previous, uint64_t newest_offset) {
  constexpr uint64_t step = 1024 * kibibyte;
  constexpr uint64_t folio = 2 * step;  // The most that one page fault can map.
  static constinit std::atomic<uint64_t> released = 0;
  const auto drop_pages = [](uint64_t from, uint64_t to) {
    from = std::max(from, page_bytes());  // Every probe reads the header's page.
    if (from < to) advise(reinterpret_cast<char*>(header) + from, to - from, MADV_DONTNEED);
  };
  uint64_t released_until = released;
  // A thread that was idle for long may have faulted its old chunk in again, after that region was released.
  if (const auto old = static_cast<uint64_t>(reinterpret_cast<char*>(previous) - reinterpret_cast<char*>(header));
      previous != nullptr && old < released_until) {
    drop_pages(old / folio * folio, std::min(tracefile::round_up(old + previous->size, folio), released_until));
  }
  if (newest_offset > released_until + 2 * step &&
      released.compare_exchange_strong(released_until, newest_offset - step))
    drop_pages(released_until - std::min(released_until, 256 * step), newest_offset - step);
}

// The pages that each thread is writing to stay resident. To limit that memory, a program with many threads gets small
// chunks and small pages. MADV_RANDOM keeps pages small, because only read-ahead creates large ones.
bool has_many_threads() {
  static constinit std::atomic_flag advised;
  if (tracefile::observe(header->last_lane) <= 8) return false;
  if (!advised.test() && !advised.test_and_set()) advise(header, mapped_size, MADV_RANDOM);
  return true;
}

// Claims a new chunk for this thread. Chunks start small and double, so thousands of short-lived threads cost little.
ChunkHeader* claim(ChunkKind kind, ChunkHeader* previous, uint64_t needed) {
  if (tracefile::observe(header->full) != 0) return nullptr;
  const int host_errno = errno;
  const uint64_t largest = (has_many_threads() ? 64 : 256) * kibibyte;
  const uint64_t doubled = previous != nullptr ? std::min(2 * uint64_t{previous->size}, largest) : 0;
  const uint64_t size = tracefile::round_up(std::max(doubled, sizeof(ChunkHeader) + needed), tracefile::chunk_unit);
  const uint64_t offset = reserve_bytes(size);
  auto* chunk = reinterpret_cast<ChunkHeader*>(reinterpret_cast<char*>(header) + offset);

  // Allocate the disk blocks first, because a store to a sparse mapping on a full disk would raise SIGBUS in the
  // profiled program. EINVAL means a kernel before 5.14, which lacks this advice, so we go on without it.
  const bool reserved = offset != 0 && (advise(chunk, size, MADV_POPULATE_WRITE) == 0 || errno == EINVAL);
  if (reserved) release_written_pages(previous, offset);
  errno = host_errno;
  if (!reserved) {
    tracefile::stop(*header, ticks());
    // Lower the capacity so that readers stop before the hole. On a full tmpfs, even reading it would raise SIGBUS.
    if (offset != 0 && offset < tracefile::observe(header->capacity)) tracefile::publish(header->capacity, offset);
    return nullptr;
  }

  if (state.lane == 0) state.lane = next_id(header->last_lane);
  chunk->size = static_cast<uint32_t>(size);
  chunk->lane = state.lane;
  chunk->process = static_cast<uint32_t>(getpid());
  chunk->thread = static_cast<uint32_t>(gettid());
  chunk->calibration = tracefile::calibrate(detail::clock);
  tracefile::publish(chunk->kind, kind);
  return chunk;
}

Result<> map_process_number() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return fail_errno(ErrorId::system, "cannot map a page");
  detail::process = static_cast<uint32_t*>(page);
  // MADV_WIPEONFORK covers forks that bypass libc. The atfork handler covers emulators, which ignore that advice.
  madvise(page, 1, MADV_WIPEONFORK);
  pthread_atfork(nullptr, nullptr, [] { *detail::process = 0; });
  return {};
}

}  // namespace

Result<> attach(const Path& trace) {
  // The file is mapped whole and closed at once, so recording goes on even if the program closes every descriptor.
  const Descriptor file(open(trace.c_str(), O_RDWR | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return fail_errno(ErrorId::file, trace.native());
  const auto size = static_cast<size_t>(status.st_size);
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED)
    return fail_errno(ErrorId::system, fmt::format("cannot map {}", trace.native()), "raise ulimit -v");
  Mapping mapping(static_cast<char*>(address), Unmap{size});

  const auto* found = static_cast<tracefile::Header*>(address);
  if (size < tracefile::header_bytes || found->magic != tracefile::magic ||
      found->version != tracefile::format_version || found->capacity > size || found->finished != 0) {
    return fail(ErrorId::file, fmt::format("{}: not a trace that is open for writing", trace.native()));
  }
  TRY(map_process_number());
  detail::clock = found->clock;
  mapped_size = size;
  // Otherwise a core dump would contain the whole mapping.
  madvise(address, size, MADV_DONTDUMP);
  // The trace is never unmapped, because threads record until the process ends.
  tracefile::publish(header, reinterpret_cast<tracefile::Header*>(mapping.release()));
  join_process();
  return {};
}

double ticks_per_nanosecond() {
  const tracefile::Calibration origin = header->calibration[0];
  tracefile::Calibration now{ticks(), now_ns()};
  // A delay between those two readings skews the rate. calibrate() is slower, and this may run for every span, so it is
  // used only if the error could exceed one part in 10,000.
  if ((ticks() - now.ticks) * 10'000 > now.ticks - origin.ticks) now = tracefile::calibrate(header->clock);
  return static_cast<double>(now.ticks - origin.ticks) / static_cast<double>(now.ns - origin.ns);
}

std::string_view mapped_bytes() { return {reinterpret_cast<const char*>(header), mapped_size}; }

tracefile::Span* detail::claim_spans() {
  join_process();
  ChunkHeader* chunk = claim(ChunkKind::spans, state.spans, sizeof(tracefile::Span));
  if (chunk == nullptr) {
    count_drop();
    return nullptr;
  }
  state.spans = chunk;
  cursor.next = reinterpret_cast<tracefile::Span*>(chunk + 1);
  cursor.end = cursor.next + (chunk->size - sizeof(ChunkHeader)) / sizeof(tracefile::Span);
  return cursor.next++;
}

void detail::write_record(uint32_t type, std::string_view payload) {
  join_process();
  const uint64_t size = tracefile::round_up(sizeof(tracefile::RecordHeader) + payload.size(), 8);
  if (state.records == nullptr || state.records_used + size > state.records->size) {
    ChunkHeader* chunk = claim(ChunkKind::records, state.records, size);
    if (chunk == nullptr) {
      count_drop();
      return;
    }
    state.records = chunk;
    state.records_used = sizeof(ChunkHeader);
  }
  auto* record =
      reinterpret_cast<tracefile::RecordHeader*>(reinterpret_cast<char*>(state.records) + state.records_used);
  state.records_used += static_cast<uint32_t>(size);
  record->size = static_cast<uint32_t>(payload.size());
  std::memcpy(record + 1, payload.data(), payload.size());
  tracefile::publish(record->type, type);
}

uint32_t define(Site site) {
  site.id = next_id(header->last_site);
  write(site);
  return site.id;
}

uint32_t define_model(Site site) {
  site.model = site.id = next_id(header->last_site);
  write(site);
  return site.id;
}

uint32_t define(Shapes shapes) {
  shapes.id = next_id(header->last_shapes);
  write(shapes);
  return shapes.id;
}

}  // namespace opscope::recorder
