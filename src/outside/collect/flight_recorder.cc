#include "outside/collect/flight_recorder.h"

#include "common/base/units.h"
#include "common/tracefile/device_records.h"
#include "outside/import/read_profile.h"
#include "outside/live/chunks.h"

namespace opscope {
namespace {

using tracefile::ChunkHeader;
using tracefile::ChunkKind;
using tracefile::Span;
using tracefile::still_open;

// A probe may still change a span that has just ended, so a span is left in the spool for this long.
constexpr int64_t settling_ns = 100 * millisecond_ns;
constexpr int slots_in_window = 6;
constexpr size_t most_descriptions = 1000;

// The first field of a RunUsage or a RunFailure.
struct RunStart {
  uint64_t start = 0;

  void fields(auto& field) { field(1, start); }
};

uint64_t start_in(const tracefile::Record& note) {
  return wire::decode<RunStart>(note.payload).value_or(RunStart()).start;
}

}  // namespace

FlightRecorder::FlightRecorder(LiveFile live_file, uint64_t max_bytes, int64_t window_ns)
    : Sink(std::move(live_file)), ring_(file(), max_bytes), state_{.window_ns = window_ns} {}

bool FlightRecorder::begin_pass(const tracefile::Header& spool) {
  const bool had_gap = spool.resumed != header_.resumed;
  header_ = spool;
  if (had_gap) state_.history.open.clear();
  const bool begins_again = file().begin_again_if_changed();
  // All its blocks are allocated at once, so that the recording goes on when the disk is full.
  file().reserve(ring_.index().file_bytes());
  if (!begins_again) return false;
  // The ring is lost, and with it the parts of kept runs that were still there. The rest is in memory.
  flight::Evictions& evictions = state_.history.evictions;
  state_.history.forget_kept_if([&](const flight::KeptRun& run) { return run.end() > evictions.until(run.lane); });
  evictions = {.others_until = newest_end_};
  ring_.begin_again();
  definitions_.begin_slot();
  is_state_due_ = true;
  return false;
}

bool FlightRecorder::take(int spool, PendingChunk& chunk) {
  if (chunk.header.kind == ChunkKind::spans) {
    take_spans(spool, chunk);
  } else if (tracefile::RecordHeader next{};
             read_at(spool, chunk.offset + sizeof(ChunkHeader) + chunk.taken_bytes, next) && next.type != 0) {
    copy_.read(spool, chunk, chunk.taken_bytes);
    take_records(chunk);
  }
  write_needed_definitions();
  return !ring_.error();
}

void FlightRecorder::describe(const tracefile::Record& record) {
  if (descriptions_.size() < most_descriptions)
    is_state_due_ |= descriptions_.emplace(record.type, record.payload).second;
}

void FlightRecorder::take_records(PendingChunk& chunk) {
  chunk.taken_bytes = copy_.used_bytes();
  std::vector<tracefile::Record> events;
  for (const tracefile::Record& record : copy_.records()) {
    chunk.has_definitions |= tracefile::is_definition(record.type);
    if (record.type == ModelFile::record_type && record.payload.size() > ring_.index().slot_bytes / 2) {
      const auto warning =
          Warning{"unreadable-model", "a model's graph is too large for this --max-size, so its layers are unknown"};
      describe({DeviceNotice::record_type, wire::encode(DeviceNotice{warning.message, 0, warning.id})});
      continue;
    }
    if (definitions_.add(record)) continue;
    if (tracefile::is_definition(record.type) || record.type == DeviceNotice::record_type) {
      describe(record);
      continue;
    }
    if (record.type == RunFailure::record_type || record.type == RunUsage::record_type) {
      Thread& thread = threads_[chunk.header.lane];
      thread.notes.push_back({start_in(record), record.type, std::string(record.payload)});
      if (record.type == RunFailure::record_type) thread.failures.insert(thread.notes.back().start);
    } else {
      events.push_back(record);
    }
  }
  write_records(chunk.header, events);
  write_notes(chunk.header);
}

// Writes the notes of the thread's runs that have been counted. A run that is kept gets a copy of its own.
void FlightRecorder::write_notes(ChunkHeader chunk) {
  const auto found = threads_.find(chunk.lane);
  if (found == threads_.end()) return;
  Thread& thread = found->second;
  const auto is_due = [&](const Note& note) { return note.start < thread.counted_until; };
  const auto due_end = std::ranges::find_if_not(thread.notes, is_due);
  const std::vector<Note> due(std::move_iterator(thread.notes.begin()), std::move_iterator(due_end));
  thread.notes.erase(thread.notes.begin(), due_end);
  thread.failures.erase(thread.failures.begin(), thread.failures.lower_bound(thread.outer_run.begin));
  if (due.empty()) return;

  chunk.kind = ChunkKind::records;
  state_.history.for_each_kept([&](flight::KeptRun& run) {
    if (run.lane != chunk.lane || run.start < due.front().start || run.start > due.back().start) return;
    std::string body;
    for (const Note& note : due) {
      if (note.start == run.start) tracefile::append_record(body, note.type, note.payload);
    }
    if (!body.empty()) run.chunks += tracefile::make_chunk(chunk, body);
  });
  std::vector<tracefile::Record> records;
  for (const Note& note : due) records.push_back({note.type, note.payload});
  write_records(chunk, records);
}

void FlightRecorder::take_spans(int spool, PendingChunk& chunk) {
  const uint32_t taken = chunk.taken_bytes / sizeof(Span);
  const uint32_t first = chunk.waiting.empty() ? taken : chunk.waiting.front();
  copy_.read(spool, chunk, first * sizeof(Span));
  // The records of a span that ended before this pass began have been taken. A span that began later is for the next.
  const uint64_t pass_began = header_.calibration[1].ticks;
  const uint64_t latest_end = flight::latest_plausible_end(header_);
  std::span<const Span> spans = copy_.spans();
  if (first + spans.size() < taken) return;
  const auto is_too_new = [&](const Span& span) { return span.start > pass_began && span.start < latest_end; };
  if (chunk.header.closed == 0)
    spans = {spans.begin(), std::find_if(spans.begin() + (taken - first), spans.end(), is_too_new)};
  chunk.taken_bytes = (first + spans.size()) * sizeof(Span);
  if (chunk.header.closed != 0 && chunk.waiting.empty()) return write_spans(chunk.header, spans);

  const uint64_t settled = pass_began - tracefile::ticks_in(settling_ns, header_);
  std::vector<uint32_t> positions = std::exchange(chunk.waiting, {});
  for (uint32_t position = taken; position < first + spans.size(); ++position) positions.push_back(position);
  std::vector<Span> ready;
  for (const uint32_t position : positions) {
    const Span& span = spans[position - first];
    const bool is_run = definitions_.marks_runs(span.site);
    const bool has_ended = span.duration != still_open && span.start + span.duration < (is_run ? pass_began : settled);
    if (has_ended || chunk.header.closed != 0) {
      ready.push_back(span);
      continue;
    }
    chunk.waiting.push_back(position);
    if (!is_run) continue;
    // The runs before it come first, so that those after it can be recognised as inside it.
    write_spans(chunk.header, std::exchange(ready, {}));
    if (is_outermost(chunk.header, span))
      state_.history.add_open({chunk.header.lane, chunk.header.process, span.site, span.start, span.duration});
  }
  write_spans(chunk.header, ready);
}

// A run inside another on the same thread is an ordinary span.
bool FlightRecorder::is_outermost(const ChunkHeader& chunk, const Span& run) {
  tracefile::Extent& outer = threads_[chunk.lane].outer_run;
  const uint64_t end = tracefile::end_of(run.start, run.duration);
  if (run.start > outer.begin && end <= outer.end) return false;
  if (run.start >= outer.begin) outer = {run.start, end};
  return true;
}

void FlightRecorder::write_spans(const ChunkHeader& chunk, std::span<const Span> spans) {
  const uint64_t latest_end = flight::latest_plausible_end(header_);
  const size_t most = ring_.index().slot_bytes / 4 / sizeof(Span);
  for (; !spans.empty(); spans = spans.subspan(std::min(most, spans.size()))) {
    const std::span<const Span> part = spans.first(std::min(most, spans.size()));
    FlightRing::Times times;
    for (const Span& span : part) {
      times.first_start = std::min(times.first_start, span.start);
      if (const uint64_t end = tracefile::end_of(span.start, span.duration); end <= latest_end) {
        times.last_start = std::max(times.last_start, span.start);
        times.last_end = std::max(times.last_end, end);
      }
    }
    write_piece(chunk, bytes_of(part), times);
    state_.history.spans += std::ssize(part);
    for (const Span& span : part) {
      definitions_.need(span.site, span.shapes);
      if (!definitions_.marks_runs(span.site) || !is_outermost(chunk, span)) continue;
      flight::KeptRun run{chunk.lane, chunk.process, span.site, span.start, span.duration};
      if (span.duration != still_open) {
        Thread& thread = threads_[chunk.lane];
        thread.counted_until = std::max(thread.counted_until, run.end());
        state_.history.add(std::move(run), thread.failures.erase(span.start) != 0, header_);
      } else {  // Its process has ended.
        threads_.erase(chunk.lane);
        std::erase_if(state_.history.open, [&](const flight::KeptRun& open) { return open.lane == chunk.lane; });
      }
    }
    write_notes(chunk);
    write_needed_definitions();
  }
}

void FlightRecorder::write_records(const ChunkHeader& chunk, std::span<const tracefile::Record> records) {
  std::string body;
  std::vector<DeviceEvent> events;
  const auto flush = [&] {
    if (!body.empty()) write_piece(chunk, std::exchange(body, {}), {});
    for (const DeviceEvent& event : std::exchange(events, {})) definitions_.need(event.site, event.shapes);
  };
  for (const tracefile::Record& record : records) {
    if (record.payload.size() > ring_.index().slot_bytes / 2) {
      ++dropped_;
      continue;
    }
    if (body.size() + record.payload.size() > ring_.index().slot_bytes / 4) flush();
    tracefile::append_record(body, record.type, record.payload);
    if (record.type == DeviceEvent::record_type)
      events.push_back(wire::decode<DeviceEvent>(record.payload).value_or(DeviceEvent()));
  }
  flush();
}

void FlightRecorder::write_needed_definitions() {
  write_records({.kind = ChunkKind::records}, definitions_.take_needed());
}

void FlightRecorder::write_piece(const ChunkHeader& chunk, std::string_view body, FlightRing::Times times) {
  if (!ring_.has_room_for(body)) begin_slot();
  ring_.append(chunk, body, times);
  newest_end_ = std::max(newest_end_, times.last_end);
}

void FlightRecorder::begin_slot() {
  if (ring_.slots().size() == flight::ring_slots) evict_oldest();
  ring_.begin_slot();
  definitions_.begin_slot();
}

// Copies the run's spans out of a slot, and those of its process's threads that make no runs.
void FlightRecorder::rescue(flight::KeptRun& run, const FlightRing::Slot& slot) {
  for (const FlightRing::Piece& piece : slot.pieces) {
    if (piece.times.first_start > run.end() || piece.times.last_end < run.start || piece.header.process != run.process)
      continue;
    if (piece.header.kind != ChunkKind::spans ||
        (piece.header.lane != run.lane && threads_.contains(piece.header.lane)))
      continue;
    std::string kept;
    for (const Span& span : flight::spans_in(ring_.body_of(piece))) {
      if (span.start >= run.start && span.start < run.end()) kept += bytes_of(span);
    }
    if (!kept.empty()) run.chunks += tracefile::make_chunk(piece.header, kept);
  }
}

void FlightRecorder::evict_oldest() {
  const FlightRing::Slot& slot = ring_.slots().front();
  flight::History& history = state_.history;
  history.for_each_kept([&](flight::KeptRun& run) { rescue(run, slot); });
  history.forget_kept_if([&](const flight::KeptRun& run) { return run.chunks.size() > ring_.index().slot_bytes / 2; });
  for (const auto& [offset, chunk, times] : slot.pieces) {
    if (chunk.kind == ChunkKind::spans)
      history.evictions.add(chunk.lane, threads_.contains(chunk.lane), times.last_start, times.last_end);
  }
  const uint64_t long_ago = header_.calibration[1].ticks - tracefile::ticks_in(10 * second_ns, header_);
  std::erase_if(threads_, [&](const auto& entry) {
    const Thread& thread = entry.second;
    const uint64_t newest = std::max(thread.outer_run.end, thread.notes.empty() ? 0 : thread.notes.back().start);
    return newest < std::min(history.evictions.latest_start, long_ago);
  });

  ring_.drop_oldest();
  write_state();
}

std::string FlightRecorder::encode_state() {
  std::vector<uint64_t> keys;
  for (const flight::ModelHistory& model : state_.history.models)
    keys.push_back(tracefile::definition_key(Site::record_type, model.site));
  std::unordered_set<uint64_t> of_spans;
  state_.history.for_each_kept([&](const flight::KeptRun& run) {
    flight::for_each_chunk(run.chunks, [&](const ChunkHeader& chunk, std::string_view body, size_t) {
      for (const Span& span : flight::spans_in(chunk.kind == ChunkKind::spans ? body : "")) {
        of_spans.insert(tracefile::definition_key(Site::record_type, span.site));
        of_spans.insert(tracefile::definition_key(Shapes::record_type, span.shapes));
      }
    });
  });
  keys.insert(keys.end(), of_spans.begin(), of_spans.end());
  state_.records.clear();
  for (const auto& [type, payload] : descriptions_) tracefile::append_record(state_.records, type, payload);
  definitions_.append_to(state_.records, std::move(keys));
  return wire::encode(state_);
}

void FlightRecorder::write_state() {
  state_.counted_slot = ring_.index().newest;
  state_.counted_bytes = ring_.index().used(ring_.index().newest);
  const auto elapsed = [&](const flight::KeptRun& run) { return std::min(run.end(), newest_end_) - run.start; };
  std::string encoded = encode_state();
  // The fastest of the kept runs make way, half of them at a time.
  while (encoded.size() > ring_.index().slot_bytes) {
    std::vector<uint64_t> durations;
    state_.history.for_each_kept([&](const flight::KeptRun& run) {
      if (!run.chunks.empty()) durations.push_back(elapsed(run));
    });
    if (durations.empty() && state_.history.open.empty())
      return ring_.fail({ErrorId::no_room, "the counts of the runs do not fit in --max-size"});
    if (durations.empty()) state_.history.open.clear();
    std::ranges::sort(durations);
    state_.history.forget_kept_if([&](const flight::KeptRun& run) {
      return !run.chunks.empty() && elapsed(run) <= durations[(durations.size() - 1) / 2];
    });
    encoded = encode_state();
  }
  ring_.write_state(encoded);
  is_state_due_ = false;
}

void FlightRecorder::end_pass() {
  const uint64_t window = tracefile::ticks_in(state_.window_ns, header_);
  if (ring_.slots().back().first_end != 0 && ring_.slots().back().first_end + window / slots_in_window < newest_end_)
    begin_slot();
  while (ring_.slots().size() > 1 && ring_.slots().front().last_end + window + window / slots_in_window < newest_end_)
    evict_oldest();
  if (is_state_due_) write_state();
  ring_.write_index_if_due();
  tracefile::Header header = header_;
  header.dropped += dropped_;
  file().write_header(header, ring_.index().file_bytes());
}

Result<> FlightRecorder::amend(const Machine& machine, const Recording& recording) {
  std::erase_if(descriptions_, [](const auto& record) {
    return record.first == Machine::record_type || record.first == Recording::record_type;
  });
  // The readings of the machine's sensors are left out if they would take the room of the slowest runs.
  Machine stored = machine;
  if (wire::encode(stored).size() > ring_.index().slot_bytes / 8) stored.conditions.reset();
  descriptions_.emplace(Machine::record_type, wire::encode(stored));
  descriptions_.emplace(Recording::record_type, wire::encode(recording));
  header_.finished = 1;
  is_state_due_ = true;
  end_pass();
  return ring_.error() ? Result<>(tl::unexpected(*ring_.error())) : Result<>();
}

Result<FinishedTrace> FlightRecorder::finish(const Machine& machine, TraceEnding ending) {
  const Result<> written = amend(machine, std::get<Recording>(ending.description));
  if (ending.on_closed) ending.on_closed();
  ring_.give_back_unused_space();
  Trace trace = TRY(read_profile(file().trace_file().open_path()));
  FoundLayers found = ending.find_layers(trace);
  trace.model = std::move(found.model);
  append(trace.notices, found.warnings);
  if (!trace.recording) trace.recording = std::get<Recording>(ending.description);
  return FinishedTrace{std::move(trace), written ? std::nullopt : std::optional(written.error())};
}

}  // namespace opscope
