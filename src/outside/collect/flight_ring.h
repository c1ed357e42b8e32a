// Writes the slots and the index of a flight recording, in an order that leaves the file whole at every moment.
#pragma once

#include <deque>
#include <optional>

#include "common/tracefile/spool_reader.h"
#include "outside/collect/live_file.h"
#include "outside/live/flight_format.h"

namespace opscope {

class FlightRing {
 public:
  // The extent of some spans. It is empty for records.
  struct Times {
    uint64_t first_start = UINT64_MAX;
    uint64_t last_start = 0;
    uint64_t last_end = 0;
  };
  // A chunk in the ring.
  struct Piece {
    uint64_t offset;
    tracefile::ChunkHeader header;
    Times times;
  };
  struct Slot {
    std::vector<Piece> pieces;
    uint64_t first_end = 0;  // of the first piece that has spans
    uint64_t last_end = 0;
  };

  FlightRing(LiveFile& file, uint64_t max_bytes);

  const flight::Index& index() const { return index_; }
  const std::deque<Slot>& slots() const { return slots_; }  // the oldest first

  // After an error nothing more is written, so the file stays as it last was.
  const std::optional<Error>& error() const { return error_; }
  void fail(Error error) { error_ = std::move(error); }

  bool has_room_for(std::string_view body) const;
  void append(const tracefile::ChunkHeader& chunk, std::string_view body, Times times);
  std::string body_of(const Piece& piece) const;

  // The ring must have a free slot. One that was dropped is free once a state has been written.
  void begin_slot();
  void drop_oldest();
  void begin_again();  // in an empty file

  void write_state(std::string_view encoded);
  void write_index_if_due();
  void give_back_unused_space() const;

 private:
  bool write(uint64_t offset, std::string_view bytes);

  LiveFile& file_;
  flight::Index index_{};
  std::deque<Slot> slots_{1};
  bool is_index_due_ = true;
  std::optional<Error> error_;
};

}  // namespace opscope
