// The bytes of a trace file. docs/trace-format.md describes them; a change here is a new version.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace opscope::tracefile {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::array<char, 8> magic = {'O', 'P', 'S', 'C', 'O', 'P', 'E', '\x1a'};
inline constexpr uint32_t format_version = 1;
inline constexpr uint64_t header_bytes = 4096;
inline constexpr uint64_t chunk_unit = 512;

enum class Clock : uint32_t { nanoseconds, counter };  // NOLINT(performance-enum-size): the file has four bytes

// The processor's counter and CLOCK_MONOTONIC_RAW, read together.
struct Calibration {
  uint64_t ticks;
  int64_t ns;
};

struct Header {
  std::array<char, 8> magic;
  uint32_t version;
  Clock clock;
  uint64_t capacity;
  std::array<Calibration, 2> calibration;  // at creation; the second is replaced when finished
  uint32_t finished;
  uint32_t full;  // no more chunks are given out: the capacity or the disk ran out, or the command closed it
  // Every probe reads `enabled` at every call, so it shares no cache line with what writers change.
  uint32_t enabled;
  std::array<uint32_t, 15> padding;
  uint64_t end;  // of the last chunk claimed; readers stop at `capacity` if that is less
  uint64_t dropped;
  uint32_t last_site;
  uint32_t last_shapes;
  uint32_t last_lane;
  uint32_t last_process;
  uint64_t stopped;     // the time from which spans are missing, or 0
  uint32_t marks_runs;  // probes take a runtime's invocations as runs; a worker marks its own instead
  uint32_t reserved;
};
static_assert(sizeof(Header) == 176);

enum class ChunkKind : uint32_t {
  unwritten = 0,
  spans = 0x4e415053,     // "SPAN": times on the header's clock
  spans_ns = 0x534e5053,  // "SPNS": times in nanoseconds, from another tool's profile
  records = 0x44434552,   // "RECD"
};

struct ChunkHeader {
  ChunkKind kind;  // written last
  uint32_t size;   // with this header; a multiple of chunk_unit
  uint32_t lane;   // one thread's chunks share it, and are in the file in the order written
  uint32_t process;
  uint32_t thread;
  std::array<uint32_t, 7> reserved;
  Calibration calibration;
};
static_assert(sizeof(ChunkHeader) == 64);

inline constexpr uint64_t still_open = UINT64_MAX;

struct Span {
  uint64_t start;
  uint64_t duration;  // still_open until it ends
  uint32_t site;      // written last; 0 marks the end of a chunk's spans
  uint32_t shapes;    // 0 when there are none
  uint32_t link;      // shared, in one process, by a call that hands out work and the spans that do it; or 0
  uint32_t threads;   // that such a call offered the work to
};
static_assert(sizeof(Span) == 32);

// Followed by `size` bytes of protobuf, then zeros up to a multiple of 8.
struct RecordHeader {
  uint32_t type;  // written last; 0 marks the end of a chunk's records
  uint32_t size;
};

constexpr uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

// Stores what makes the bytes before it valid: to a reader in another process, or after a kill.
template <class T>
void publish(T& field, T value) {
  std::atomic_ref(field).store(value, std::memory_order_release);
}

template <class T>
T observe(const T& field) {
  return std::atomic_ref(const_cast<T&>(field)).load(std::memory_order_acquire);
}

// Closes the trace to new chunks. What the open chunks still take is later than `stopped`.
inline void stop(Header& header, uint64_t now) {
  uint64_t never = 0;
  std::atomic_ref(header.stopped).compare_exchange_strong(never, now);
  std::atomic_ref(header.full).store(1);
}

}  // namespace opscope::tracefile
