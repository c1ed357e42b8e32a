#include "outside/live/snapshot.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/tracefile/spool_reader.h"
#include "outside/live/chunks.h"
#include "outside/live/flight_format.h"
#include "outside/live/flight_reader.h"

namespace opscope {
namespace {

using tracefile::ChunkHeader;
using tracefile::Header;

struct Tail {
  Header header{};  // The spool's, with `stopped` no later than the moment before the chunks were read.
  std::string chunks;
  std::vector<uint64_t> offsets;
  uint64_t spool_bytes = 0;
  bool has_collector = false;
};

Descriptor open_regular(const char* path) {
  std::error_code ignored;
  return Descriptor(std::filesystem::is_regular_file(path, ignored) ? open(path, O_RDONLY | O_CLOEXEC) : -1);
}

uint64_t size_of(const Descriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return static_cast<uint64_t>(status.st_size);
}

// The spool is read before the trace, so a chunk that the collector moves meanwhile is in at least one of the two.
std::optional<Tail> read_tail(Header trace) {
  trace.spool.back() = 0;
  const Descriptor spool = open_regular(trace.spool.data());
  Tail tail;
  const uint64_t now = tracefile::ticks(trace.clock);
  if (!spool || !read_at(spool.get(), 0, tail.header) || tail.header.magic != tracefile::magic ||
      tail.header.calibration[0].ticks != trace.calibration[0].ticks)
    return std::nullopt;
  tail.has_collector = flock(spool.get(), LOCK_SH | LOCK_NB) != 0;
  // A span that ends while the chunks are read may lack its children. After a reboot, the clock has begun again.
  if (now > trace.calibration[1].ticks && tail.header.stopped == 0) tail.header.stopped = now;

  tail.spool_bytes = size_of(spool);
  std::vector<tracefile::Extent> gaps;
  tracefile::ChunkCopy copy;
  for (auto& chunk : tracefile::find_chunks(spool.get(), {tracefile::header_bytes, tail.spool_bytes}, gaps)) {
    copy.read(spool.get(), chunk);
    const size_t end = tail.chunks.size() + chunk.header.size;
    tail.chunks.append(bytes_of(chunk.header)).append(copy.body()).resize(end);
    tail.offsets.push_back(chunk.offset);
  }
  return tail;
}

void take_progress(Header& header, const Header& spool) {
  header.dropped = spool.dropped;
  header.stopped = header.full != 0 ? header.stopped : spool.stopped;
  header.resumed = std::max(header.resumed, spool.resumed);
  header.last_process = spool.last_process;
  header.losses = spool.losses;
  header.lost = spool.lost;
}

Result<Mapping> map_zeros(uint64_t size) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) return fail_errno(ErrorId::out_of_memory, "cannot map it");
  return Mapping(static_cast<char*>(address), Unmap{size});
}

// Either copy may be cut short: the trace's if the collector was killed, and the spool's if it was being freed.
bool is_newer(const ChunkHeader& chunk, std::string_view body, const char* stored) {
  const auto& other = *reinterpret_cast<const ChunkHeader*>(stored);
  if (other.kind != chunk.kind || other.closed == 0) return true;
  return tracefile::used_bytes_of(chunk.kind, body) >
         tracefile::used_bytes_of(chunk.kind, {stored + sizeof chunk, body.size()});
}

// The trace has each chunk at the offset that it has in the spool, so the tail is laid over a private mapping of it.
Result<Mapping> overlay(const Descriptor& file, Header header, const Tail& tail) {
  // A damaged header may put the end far beyond both files, and the reader would search all the zeros up to there.
  uint64_t end = std::min(std::max(header.end, tail.header.end), std::max(size_of(file), tail.spool_bytes));
  size_t next = 0;
  flight::for_each_chunk(tail.chunks, [&](const ChunkHeader& chunk, std::string_view, size_t) {
    end = std::max(end, tail.offsets[next++] + chunk.size);
  });
  end = std::max(end, tracefile::header_bytes);
  Mapping mapping = TRY(map_zeros(end));
  if (mmap(mapping.get(), std::min(size_of(file), end), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
           file.get(), 0) == MAP_FAILED)
    return fail_errno(ErrorId::file, "cannot map it");
  next = 0;
  flight::for_each_chunk(tail.chunks, [&](const ChunkHeader& chunk, std::string_view body, size_t at) {
    char* stored = mapping.get() + tail.offsets[next++];
    if (is_newer(chunk, body, stored)) tail.chunks.copy(stored, chunk.size, at);
  });
  take_progress(header, tail.header);
  header.end = header.capacity = end;
  std::memcpy(mapping.get(), &header, sizeof header);
  return mapping;
}

// Copies the parts of a flight recording that are in use. The collector waits a while for the lock before it evicts.
Result<Mapping> copy_ring(const Descriptor& file) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    flock(file.get(), LOCK_SH | LOCK_NB);
    flight::Index index{};
    flight::Index afterwards{};
    Mapping copy = TRY(map_zeros(std::max(size_of(file), flight::slots_offset)));
    const uint64_t size = copy.get_deleter().size;
    const auto copy_part = [&](uint64_t offset, uint64_t bytes) {
      return bytes == 0 || (offset <= size && bytes <= size - offset &&
                            read_at(file.get(), offset, std::span(copy.get() + offset, bytes)));
    };
    bool is_whole = read_at(file.get(), flight::index_offset, index) && copy_part(0, tracefile::header_bytes) &&
                    copy_part(index.state_offset(), index.state_bytes);
    for (uint64_t slot = 0; slot < flight::ring_slots; ++slot)
      is_whole = is_whole && copy_part(index.offset_of(slot), index.used(slot));
    is_whole = is_whole && read_at(file.get(), flight::index_offset, afterwards) && afterwards.states == index.states;
    flock(file.get(), LOCK_UN);
    std::memcpy(copy.get() + flight::index_offset, &index, sizeof index);
    if (is_whole) return copy;
  }
  return fail(ErrorId::bad_profile, "the flight recording is cut, or changes faster than it can be read",
              "read it again");
}

}  // namespace

Result<std::optional<Snapshot>> Snapshot::take(const Path& trace) {
  const Descriptor file = open_regular(trace.c_str());
  Header header{};
  if (!file || !read_at(file.get(), 0, header) || header.magic != tracefile::magic || header.finished != 0)
    return std::nullopt;
  const std::optional<Tail> tail = read_tail(header);
  Snapshot snapshot;
  snapshot.is_being_recorded_ = tail && tail->has_collector;
  if (header.version == tracefile::flight_version) {
    const Mapping ring = TRY(copy_ring(file));
    if (tail) take_progress(*reinterpret_cast<Header*>(ring.get()), tail->header);
    const bool is_finished = reinterpret_cast<Header*>(ring.get())->finished != 0;
    snapshot.assembled_ = TRY(flight::to_trace({ring.get(), ring.get_deleter().size},
                                               tail && !is_finished ? tail->chunks : std::string_view()));
    return snapshot;
  }
  // The trace may have been finished meanwhile, and is then whole by itself.
  if (!tail || !read_at(file.get(), 0, header) || header.finished != 0) return std::nullopt;
  snapshot.mapping_ = TRY(overlay(file, header, *tail));
  return snapshot;
}

}  // namespace opscope
