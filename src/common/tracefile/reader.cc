#include "common/tracefile/reader.h"

#include <algorithm>
#include <cstring>

namespace opscope::tracefile {
namespace {

uint64_t written_size(const Header& header) { return std::min(observe(header.end), observe(header.capacity)); }

// Calls `visit(chunk, body)` for each valid chunk. Returns the number of damaged regions that it skipped.
uint64_t for_each_chunk(std::string_view bytes, PageReleaser& pages, auto visit) {
  const uint64_t written = written_size(*reinterpret_cast<const Header*>(bytes.data()));
  bytes = bytes.substr(0, written);
  uint64_t damaged = 0;
  bool in_damage = false;
  for (uint64_t offset = header_bytes; offset + sizeof(ChunkHeader) <= bytes.size();) {
    pages.will_read(bytes.substr(offset, sizeof(ChunkHeader)));
    const auto& chunk = *reinterpret_cast<const ChunkHeader*>(&bytes[offset]);
    // A process that died while claiming a chunk leaves zeros, and the next chunk follows them.
    const bool unwritten = observe(chunk.kind) == ChunkKind::unwritten;
    if (unwritten || chunk.size == 0 || chunk.size % chunk_unit != 0 || offset + chunk.size > written) {
      if (!unwritten && !std::exchange(in_damage, true)) ++damaged;
      offset += chunk_unit;
      continue;
    }
    in_damage = false;
    visit(chunk, bytes.substr(offset + sizeof chunk, chunk.size - sizeof chunk));
    offset += chunk.size;
  }
  return damaged;
}

std::span<const Span> used_spans(std::string_view body) {
  const std::span slots(reinterpret_cast<const Span*>(body.data()), body.size() / sizeof(Span));
  const auto used = [](const Span& span) { return observe(span.site) != 0; };
  const bool full = slots.empty() || used(slots.back());
  return {slots.begin(), full ? slots.end() : std::ranges::partition_point(slots, used)};
}

}  // namespace

int64_t Contents::stop_of(uint32_t process) const {
  const int64_t stopped_ns = stopped != 0 ? to_ns(stopped) : INT64_MAX;
  const auto loss = std::ranges::find(lost, process, &Loss::process);
  return loss == lost.end() ? stopped_ns : std::min(stopped_ns, to_ns(loss->time));
}

bool is_trace(std::string_view bytes) { return bytes.starts_with(std::string_view(magic.data(), magic.size())); }

Result<Contents> read(std::string_view bytes, PageReleaser& pages) {
  if (!is_trace(bytes) || bytes.size() < header_bytes) {
    return fail(ErrorId::bad_profile, "the trace is cut inside its header", "copy or record it again");
  }
  const auto& header = *reinterpret_cast<const Header*>(bytes.data());
  if (header.version != format_version) {
    return fail(
        ErrorId::bad_profile,
        fmt::format("the trace has format version {}, and this opscope reads up to {}", header.version, flight_version),
        "upgrade opscope");
  }

  Contents contents{.complete = header.finished != 0 && written_size(header) <= bytes.size(),
                    .dropped = observe(header.dropped),
                    .processes = observe(header.last_process),
                    .stopped = observe(header.stopped),
                    .resumed = header.resumed,
                    .losses = observe(header.losses)};
  std::ranges::copy_if(header.lost, std::back_inserter(contents.lost),
                       [](const Loss& loss) { return loss.process != 0; });
  Calibration latest = header.calibration[1];
  const bool is_finished = header.finished != 0;
  const auto add_if_records = [&](const ChunkHeader& chunk, std::string_view body) {
    if (chunk.kind == ChunkKind::records) contents.record_chunks.push_back(body);
  };
  contents.damaged = for_each_chunk(bytes, pages, [&](const ChunkHeader& chunk, std::string_view body) {
    if (chunk.kind == ChunkKind::spans || chunk.kind == ChunkKind::spans_ns) {
      pages.will_read(body);
      const auto spans = used_spans(body);
      contents.span_chunks.push_back(
          {chunk.lane, chunk.process, chunk.thread, chunk.kind == ChunkKind::spans_ns, spans});
    }
    if (chunk.kind == ChunkKind::allocations)
      contents.allocation_chunks.push_back({chunk.lane, chunk.process, chunk.thread, body});
    if (is_finished) add_if_records(chunk, body);
    if (!is_finished && chunk.calibration.ticks > latest.ticks) latest = chunk.calibration;
  });
  // While a trace is being written, its records are found after its spans, so that each span's Site is among them.
  if (!is_finished) for_each_chunk(bytes, pages, add_if_records);

  if (header.clock == Clock::counter) contents.to_ns = TickConverter(header.calibration[0], latest);
  return contents;
}

VisitedRecords visit_records(std::string_view body, const std::function<void(const Record&)>& visit) {
  size_t at = 0;
  for (RecordHeader record{}; at + sizeof record <= body.size(); at += round_up(sizeof record + record.size, 8)) {
    // The body may be unaligned, or a writer may be appending to it. The type is read first, since it is written last.
    std::memcpy(&record.type, &body[at], sizeof record.type);
    if (record.type == 0) break;
    std::atomic_thread_fence(std::memory_order_acquire);
    std::memcpy(&record, &body[at], sizeof record);
    if (record.size > body.size() - at - sizeof record) return {at, true};
    visit({record.type, body.substr(at + sizeof record, record.size)});
  }
  return {std::min(at, body.size())};
}

uint64_t for_each_record(const Contents& contents, PageReleaser& pages,
                         const std::function<void(const Record&)>& visit) {
  uint64_t damaged = 0;
  for (const std::string_view body : contents.record_chunks) {
    pages.will_read(body);
    damaged += visit_records(body, visit).is_damaged ? 1 : 0;
  }
  return damaged;
}

}  // namespace opscope::tracefile
