#include "common/tracefile/reader.h"

#include <algorithm>

namespace opscope::tracefile {
namespace {

// Returns false if it stopped at a malformed record.
bool read_records(std::string_view body, const std::function<void(const Record&)>& visit) {
  while (body.size() >= sizeof(RecordHeader)) {
    const auto& record = *reinterpret_cast<const RecordHeader*>(body.data());
    const uint32_t type = observe(record.type);
    if (type == 0) break;
    if (record.size > body.size() - sizeof record) return false;
    visit({type, body.substr(sizeof record, record.size)});
    body.remove_prefix(std::min<size_t>(body.size(), round_up(sizeof record + record.size, 8)));
  }
  return true;
}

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
    if (is_finished) add_if_records(chunk, body);
    if (!is_finished && chunk.calibration.ticks > latest.ticks) latest = chunk.calibration;
  });
  // While a trace is being written, its records are found after its spans, so that each span's Site is among them.
  if (!is_finished) for_each_chunk(bytes, pages, add_if_records);

  if (header.clock == Clock::counter) contents.to_ns = TickConverter(header.calibration[0], latest);
  return contents;
}

uint64_t for_each_record(const Contents& contents, PageReleaser& pages,
                         const std::function<void(const Record&)>& visit) {
  uint64_t damaged = 0;
  for (const std::string_view body : contents.record_chunks) {
    pages.will_read(body);
    damaged += read_records(body, visit) ? 0 : 1;
  }
  return damaged;
}

}  // namespace opscope::tracefile
