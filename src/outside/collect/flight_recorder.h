// The sink of `record --last`. It keeps the newest events in a ring of a fixed size, and a history of all runs.
#pragma once

#include <deque>
#include <set>

#include "outside/collect/flight_definitions.h"
#include "outside/collect/flight_ring.h"
#include "outside/collect/sink.h"

namespace opscope {

class FlightRecorder final : public Sink {
 public:
  FlightRecorder(LiveFile live_file, uint64_t max_bytes, int64_t window_ns);

  // Each thread's chunk enters the ring in one go, and pushes out other threads' spans that may be newer. So the chunks
  // must be small beside the ring, or no run would stay whole.
  static uint32_t largest_chunk_for(uint64_t max_bytes) { return std::min<uint64_t>(max_bytes / 32, UINT32_MAX); }

  bool begin_pass(const tracefile::Header& spool) override;
  bool take(int spool, PendingChunk& chunk) override;
  void end_pass() override;
  Result<FinishedTrace> finish(const Machine& machine, TraceEnding ending) override;
  Result<> amend(const Machine& machine, const Recording& recording) override;

 private:
  // A RunUsage or a RunFailure. It is written with its run, so that both leave the ring together.
  struct Note {
    uint64_t start;
    uint32_t type;
    std::string payload;
  };
  // A thread that makes runs.
  struct Thread {
    tracefile::Extent outer_run;  // its newest
    uint64_t counted_until = 0;
    std::deque<Note> notes;
    std::set<uint64_t> failures;  // the starts of its failed runs
  };

  void describe(const tracefile::Record& record);
  void take_records(PendingChunk& chunk);
  void take_spans(int spool, PendingChunk& chunk);
  bool is_outermost(const tracefile::ChunkHeader& chunk, const tracefile::Span& run);
  void write_spans(const tracefile::ChunkHeader& chunk, std::span<const tracefile::Span> spans);
  void write_records(const tracefile::ChunkHeader& chunk, std::span<const tracefile::Record> records);
  void write_notes(tracefile::ChunkHeader chunk);
  void write_needed_definitions();
  void write_piece(const tracefile::ChunkHeader& chunk, std::string_view body, FlightRing::Times times);
  void begin_slot();
  void evict_oldest();
  void rescue(flight::KeptRun& run, const FlightRing::Slot& slot);
  std::string encode_state();
  void write_state();

  FlightRing ring_;
  flight::State state_;
  FlightDefinitions definitions_;
  // The records that describe the whole recording. A Machine or a Recording replaces the one before.
  std::set<std::pair<uint32_t, std::string>> descriptions_;
  std::unordered_map<uint32_t, Thread> threads_;  // by lane
  tracefile::Header header_{};
  tracefile::ChunkCopy copy_;
  uint64_t newest_end_ = 0;
  uint64_t dropped_ = 0;
  bool is_state_due_ = true;
};

}  // namespace opscope
