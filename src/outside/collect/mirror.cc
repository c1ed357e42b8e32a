#include "outside/collect/mirror.h"

#include <algorithm>

#include "common/tracefile/clock.h"

namespace opscope {

tracefile::Header Mirror::header() const {
  tracefile::Header header = spool_;
  header.resumed = resumed_;
  header.dropped += dropped_;
  if (full_since_ != 0) header.stopped = header.stopped == 0 ? full_since_ : std::min(header.stopped, full_since_);
  return header;
}

bool Mirror::begin_pass(const tracefile::Header& spool) {
  spool_ = spool;
  const uint64_t now = tracefile::ticks(spool.clock);
  const bool begins_again = file().begin_again_if_changed();
  if (begins_again) resumed_ = now;
  // The blocks are allocated a little ahead, so that a program which fills the disk leaves room to finish the trace.
  constexpr uint64_t step = 256 << 10;
  file().reserve(std::min(tracefile::round_up(spool.end + step / 2, step), spool.capacity));
  return begins_again;
}

bool Mirror::take(int spool, PendingChunk& chunk) {
  // A chunk that is closed is copied whole once more, because a span may have changed just after it had ended.
  const bool is_closed = chunk.header.closed != 0;
  uint32_t skipped = chunk.waiting.empty() ? chunk.taken_bytes : chunk.waiting.front() * sizeof(tracefile::Span);
  if (is_closed) skipped = 0;
  copy_.read(spool, chunk, skipped);
  const auto records = copy_.records();
  chunk.has_definitions = std::ranges::any_of(records, tracefile::is_definition, &tracefile::Record::type);

  std::vector<uint32_t> open;
  const auto spans = copy_.spans();
  for (uint32_t i = 0; !is_closed && i < spans.size(); ++i) {
    if (spans[i].duration == tracefile::still_open) open.push_back(skipped / sizeof(tracefile::Span) + i);
  }
  if (!is_closed && chunk.taken_bytes == copy_.used_bytes() && chunk.waiting == open) return true;

  const uint64_t end = chunk.offset + chunk.header.size;
  if (!file().reserve(end) || !file().write(chunk.offset, bytes_of(chunk.header)) ||
      !file().write(chunk.offset + sizeof chunk.header + skipped, copy_.body())) {
    const uint64_t begun = chunk.header.calibration.ticks;
    full_since_ = full_since_ == 0 ? begun : std::min(full_since_, begun);
    if (is_closed) dropped_ += spans.size() + records.size();
    return false;
  }
  chunk.taken_bytes = copy_.used_bytes();
  chunk.waiting = std::move(open);
  end_ = std::max(end_, end);
  return true;
}

void Mirror::end_pass() { file().write_header(header(), end_); }

Result<FinishedTrace> Mirror::finish(const Machine& machine, TraceEnding ending) {
  tracefile::TraceFile& trace = file().trace_file();
  trace.header().spool = {};
  if (machine.throttling || machine.conditions) trace.append(machine);
  return finish_trace(trace, std::move(ending));
}

Result<> Mirror::amend(const Machine& machine, const Recording& recording) {
  file().trace_file().append(machine);
  file().trace_file().append(recording);
  return file().trace_file().finish();
}

}  // namespace opscope
