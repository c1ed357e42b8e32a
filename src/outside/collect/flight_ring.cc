#include "outside/collect/flight_ring.h"

#include <sys/file.h>

#include <thread>

namespace opscope {
namespace {

// Gives readers a while to finish copying the file. They notice if it changes all the same, and begin again.
class ReadersKeptOut {
 public:
  explicit ReadersKeptOut(int file) : file_(file) {
    for (int waited = 0; flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && waited < 1000; ++waited)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  ReadersKeptOut(const ReadersKeptOut&) = delete;
  ReadersKeptOut& operator=(const ReadersKeptOut&) = delete;
  ~ReadersKeptOut() { flock(file_, LOCK_UN); }

 private:
  int file_;
};

uint32_t size_of_chunk(std::string_view body) {
  return static_cast<uint32_t>(
      tracefile::round_up(sizeof(tracefile::ChunkHeader) + body.size(), tracefile::chunk_unit));
}

}  // namespace

FlightRing::FlightRing(LiveFile& file, uint64_t max_bytes) : file_(file) {
  const uint64_t share = (max_bytes - flight::slots_offset) / (flight::state_slots + flight::ring_slots);
  index_.slot_bytes = share / tracefile::header_bytes * tracefile::header_bytes;
}

bool FlightRing::write(uint64_t offset, std::string_view bytes) {
  if (error_) return false;
  if (const auto written = file_.write(offset, bytes); !written) error_ = written.error();
  return !error_;
}

bool FlightRing::has_room_for(std::string_view body) const {
  return index_.used(index_.newest) + size_of_chunk(body) <= index_.slot_bytes;
}

void FlightRing::append(const tracefile::ChunkHeader& chunk, std::string_view body, Times times) {
  Piece piece{index_.offset_of(index_.newest) + index_.used(index_.newest), chunk, times};
  piece.header.size = size_of_chunk(body);
  if (!write(piece.offset, tracefile::make_chunk(chunk, body))) return;
  index_.used(index_.newest) += piece.header.size;
  is_index_due_ = true;
  Slot& slot = slots_.back();
  slot.pieces.push_back(piece);
  if (slot.first_end == 0) slot.first_end = times.last_end;
  slot.last_end = std::max(slot.last_end, times.last_end);
}

std::string FlightRing::body_of(const Piece& piece) const {
  std::string body(piece.header.size - sizeof piece.header, '\0');
  read_at(file_.descriptor(), piece.offset + sizeof piece.header, std::span(body));
  return body;
}

void FlightRing::begin_slot() {
  ++index_.newest;
  slots_.emplace_back();
}

void FlightRing::drop_oldest() {
  index_.used(index_.oldest++) = 0;
  slots_.pop_front();
}

void FlightRing::begin_again() {
  index_.oldest = ++index_.newest;
  index_.used_bytes = {};
  slots_.assign(1, {});
}

void FlightRing::write_state(std::string_view encoded) {
  const ReadersKeptOut lock(file_.descriptor());
  ++index_.states;
  index_.state_bytes = encoded.size();
  is_index_due_ = write(index_.state_offset(), encoded);
  write_index_if_due();
}

void FlightRing::write_index_if_due() {
  if (!std::exchange(is_index_due_, false)) return;
  std::string page(bytes_of(index_));
  page.resize(tracefile::header_bytes);
  write(flight::index_offset, page);
}

void FlightRing::give_back_unused_space() const {
  const auto give_back = [&](uint64_t slot_offset, uint64_t used) {
    tracefile::free_extent(file_.descriptor(), {slot_offset + used, slot_offset + index_.slot_bytes});
  };
  if (error_) return;
  for (uint64_t slot = 0; slot < flight::ring_slots; ++slot) give_back(index_.offset_of(slot), index_.used(slot));
  for (uint64_t slot = 0; slot < flight::state_slots; ++slot) {
    const uint64_t offset = flight::slots_offset + slot * index_.slot_bytes;
    give_back(offset, offset == index_.state_offset() ? index_.state_bytes : 0);
  }
}

}  // namespace opscope
