// The layout of a flight recording, which docs/trace-format.md describes. After the header and an index, the file has
// sixteen slots of one size. Two take turns to hold the state, and the others are a ring that holds the newest chunks.
#pragma once

#include <array>

#include "common/tracefile/layout.h"
#include "outside/live/history.h"

namespace opscope::flight {

inline constexpr uint64_t state_slots = 2;
inline constexpr uint64_t ring_slots = 14;
inline constexpr uint64_t index_offset = tracefile::header_bytes;
inline constexpr uint64_t slots_offset = 2 * tracefile::header_bytes;

// It lies within one page and is written last, so a writer that is killed leaves either the old index or the new one.
struct Index {
  uint64_t slot_bytes;
  uint64_t states;  // How many states have been written. The newest is in the slot `states % 2`.
  uint64_t state_bytes;
  // The ring's slots are numbered without end. Those from `oldest` to `newest` are in use.
  uint64_t oldest;
  uint64_t newest;
  std::array<uint64_t, ring_slots> used_bytes;

  uint64_t state_offset() const { return slots_offset + states % state_slots * slot_bytes; }
  uint64_t offset_of(uint64_t slot) const { return slots_offset + (state_slots + slot % ring_slots) * slot_bytes; }
  uint64_t& used(uint64_t slot) { return used_bytes[slot % ring_slots]; }
  uint64_t used(uint64_t slot) const { return used_bytes[slot % ring_slots]; }
  uint64_t file_bytes() const { return slots_offset + (state_slots + ring_slots) * slot_bytes; }
};

// A program may give its own events times on a wrong clock. One far in the future must not move the window there.
inline uint64_t latest_plausible_end(const tracefile::Header& header) {
  return header.calibration[1].ticks + tracefile::ticks_in(3600 * int64_t{1'000'000'000}, header);
}

struct State {
  int64_t window_ns = 0;
  History history;
  // The history has counted the ring up to this byte of this slot.
  uint64_t counted_slot = 0;
  uint64_t counted_bytes = 0;
  // The body of a chunk of records: those that describe the recording, and the definitions that the history needs.
  std::string records;

  void fields(auto& field) {
    field(1, window_ns), field(2, history), field(3, counted_slot), field(4, counted_bytes), field(5, records);
  }
};

}  // namespace opscope::flight
