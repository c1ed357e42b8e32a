// The binary layout of a trace file, which docs/trace-format.md describes. Changing it needs a new format version.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace opscope::tracefile {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::array<char, 8> magic = {'O', 'P', 'S', 'C', 'O', 'P', 'E', '\x1a'};
inline constexpr uint32_t format_version = 1;
inline constexpr uint32_t flight_version = 2;  // A flight recording has the same header, and then a ring of slots.
inline constexpr uint64_t header_bytes = 4096;
inline constexpr uint64_t chunk_unit = 512;

enum class Clock : uint32_t { nanoseconds, counter };  // NOLINT(performance-enum-size): the file has four bytes

// The processor's counter and CLOCK_MONOTONIC_RAW, read together.
struct Calibration {
  uint64_t ticks;
  int64_t ns;
};

// A process that had to stop recording by itself.
struct Loss {
  uint32_t process;  // Written last, which makes the entry valid.
  int32_t error;     // The errno with which mapping a chunk failed.
  uint64_t time;
};

struct Header {
  std::array<char, 8> magic;
  uint32_t version;
  Clock clock;
  uint64_t capacity;
  // Both clock readings are taken when the file is created. The second is taken again when the trace is finished.
  std::array<Calibration, 2> calibration;
  uint32_t finished;
  // Set when no more chunks can be claimed: the file or the disk is full, or the command closed the trace.
  uint32_t full;
  // Every probe reads `enabled` on every call, so the padding keeps it off the cache line that writers modify.
  uint32_t enabled;
  std::array<uint32_t, 15> padding;
  uint64_t end;  // The offset just past the last claimed chunk. Readers stop at `capacity` if that is smaller.
  uint64_t dropped;
  uint32_t last_site;
  uint32_t last_shapes;
  uint32_t last_lane;
  uint32_t last_process;
  uint64_t stopped;  // The time at which recording stopped, or 0 if it has not. Later spans may be missing.
  // If set, probes mark each invocation of a runtime as a run. Workers mark their own runs instead.
  uint32_t marks_runs;
  uint32_t losses;   // The number of processes that gave up. The first of them are in `lost`.
  uint64_t resumed;  // The time at which recording went on after a gap, or 0. Spans that began earlier are not whole.

  // The next seven fields matter only in a spool, which is a trace file that a collector empties as it fills.
  int64_t room;       // How many more bytes may be claimed before the collector frees some.
  uint32_t laps;      // How often the collector has moved `end` to another part of the file.
  uint32_t sessions;  // The number of running sessions. The collector keeps the chunks that they will read.
  // A robust pthread mutex, which the command holds while it is attached to a running process.
  std::array<uint64_t, 8> presence;
  uint32_t overruns;       // How often the collector has had to free chunks all the same, while a session ran.
  uint32_t largest_chunk;  // The most bytes that a thread should claim at once, or 0 if there is no such limit.
  uint32_t is_ring;        // If set, the collector ends a pause once it has made room.

  uint32_t logs_allocations;  // Set for --memory.
  uint32_t last_origin;
  std::array<char, 740> unused;

  std::array<char, 1024> spool;  // In an unfinished trace, the path of the spool that has its newest chunks.
  std::array<Loss, 128> lost;
};
static_assert(sizeof(Header) == header_bytes);

inline pthread_mutex_t* presence_in(Header& header) {
  static_assert(sizeof(pthread_mutex_t) <= sizeof header.presence);
  return reinterpret_cast<pthread_mutex_t*>(header.presence.data());
}

enum class ChunkKind : uint32_t {
  unwritten = 0,
  spans = 0x4e415053,        // "SPAN": times on the header's clock
  spans_ns = 0x534e5053,     // "SPNS": times in nanoseconds, from another tool's profile
  records = 0x44434552,      // "RECD"
  allocations = 0x4f4c4c41,  // "ALLO": the events of allocation_events.h
};

struct ChunkHeader {
  ChunkKind kind;  // Written last, which makes the chunk valid.
  uint32_t size;   // Includes this header, and is a multiple of chunk_unit.
  uint32_t lane;   // Identifies the writing thread. A lane's chunks appear in the file in the order they were written.
  uint32_t process;
  uint32_t thread;
  uint32_t closed;         // Set when no thread will write to the chunk again.
  uint32_t pid_namespace;  // The inode number of the namespace that `process` is a number in, or 0 if it is unknown.
  std::array<uint32_t, 5> reserved;
  Calibration calibration;
};
static_assert(sizeof(ChunkHeader) == 64);

inline constexpr uint64_t still_open = UINT64_MAX;

struct Span {
  uint64_t start;
  uint64_t duration;  // Holds still_open until the span ends.
  uint32_t site;      // Written last, which makes the span valid. 0 marks the end of a chunk's spans.
  uint32_t shapes;    // The id of a Shapes record, or 0.
  // A call that hands out work and the spans that do the work share a link, within one process. 0 means no link.
  uint32_t link;
  uint32_t threads;  // For a call that hands out work, the number of threads that could take part.
};
static_assert(sizeof(Span) == 32);

constexpr uint64_t end_of(uint64_t start, uint64_t duration) {
  return duration == still_open ? UINT64_MAX : start + duration;
}

// Followed by `size` bytes of protobuf, then zeros up to a multiple of 8.
struct RecordHeader {
  uint32_t type;  // Written last, which makes the record valid. 0 marks the end of a chunk's records.
  uint32_t size;
};

constexpr uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

// Stores the field that marks earlier writes as valid. A reader that sees it also sees those writes, even from another
// process or after the writer was killed.
template <class T>
void publish(T& field, T value) {
  std::atomic_ref(field).store(value, std::memory_order_release);
}

template <class T>
T observe(const T& field) {
  return std::atomic_ref(const_cast<T&>(field)).load(std::memory_order_acquire);
}

// Notes that spans are missing from now on. Threads can still fill the chunks they hold, but those spans end after
// `stopped`. Only definitions may claim new chunks, until a collector clears the field.
inline void pause(Header& header, uint64_t now) {
  uint64_t never = 0;
  std::atomic_ref(header.stopped).compare_exchange_strong(never, now);
}

// Closes the trace to new chunks for good.
inline void stop(Header& header, uint64_t now) {
  pause(header, now);
  std::atomic_ref(header.full).store(1);
}

}  // namespace opscope::tracefile
