#include "common/tracefile/reader.h"

#include <algorithm>

namespace opscope::tracefile {
namespace {

void read_records(std::string_view body, Contents& contents) {
  while (body.size() >= sizeof(RecordHeader)) {
    const auto& record = *reinterpret_cast<const RecordHeader*>(body.data());
    const uint32_t type = observe(record.type);
    if (type == 0) return;
    if (record.size > body.size() - sizeof record) {
      ++contents.damaged;
      return;
    }
    contents.records.push_back({type, body.substr(sizeof record, record.size)});
    body.remove_prefix(std::min<size_t>(body.size(), round_up(sizeof record + record.size, 8)));
  }
}

}  // namespace

bool is_trace(std::string_view bytes) { return bytes.starts_with(std::string_view(magic.data(), magic.size())); }

Result<Contents> read(std::string_view bytes) {
  if (!is_trace(bytes) || bytes.size() < header_bytes) {
    return fail("the trace is cut inside its header", "copy or record it again");
  }
  const auto& header = *reinterpret_cast<const Header*>(bytes.data());
  if (header.version != format_version) {
    return fail(
        fmt::format("the trace has format version {}, and this opscope reads up to {}", header.version, format_version),
        "upgrade opscope");
  }

  const uint64_t written = std::min(observe(header.end), observe(header.capacity));
  Contents contents{.complete = header.finished != 0 && written <= bytes.size(), .dropped = observe(header.dropped)};
  bytes = bytes.substr(0, written);
  Calibration latest = header.calibration[1];
  bool in_damage = false;

  for (uint64_t offset = header_bytes; offset + sizeof(ChunkHeader) <= bytes.size();) {
    const auto& chunk = *reinterpret_cast<const ChunkHeader*>(&bytes[offset]);
    const ChunkKind kind = observe(chunk.kind);
    // A process that died while claiming a chunk leaves zeros, and the next chunk follows them.
    const bool unwritten = kind == ChunkKind::unwritten;
    const bool sane = chunk.size != 0 && chunk.size % chunk_unit == 0 && offset + chunk.size <= written;
    if (unwritten || !sane) {
      if (!unwritten && !std::exchange(in_damage, true)) ++contents.damaged;
      offset += chunk_unit;
      continue;
    }
    in_damage = false;

    const std::string_view body = bytes.substr(offset + sizeof chunk, chunk.size - sizeof chunk);
    if (kind == ChunkKind::records) {
      read_records(body, contents);
    } else if (kind == ChunkKind::spans || kind == ChunkKind::spans_ns) {
      const std::span slots(reinterpret_cast<const Span*>(body.data()), body.size() / sizeof(Span));
      const auto used = [](const Span& span) { return observe(span.site) != 0; };
      const bool full = slots.empty() || used(slots.back());
      contents.span_chunks.push_back({chunk.lane,
                                      chunk.process,
                                      chunk.thread,
                                      kind == ChunkKind::spans_ns,
                                      {slots.begin(), full ? slots.end() : std::ranges::partition_point(slots, used)}});
    }
    if (header.finished == 0 && chunk.calibration.ticks > latest.ticks) latest = chunk.calibration;
    offset += chunk.size;
  }

  if (header.clock == Clock::counter) contents.to_ns = TickConverter(header.calibration[0], latest);
  return contents;
}

}  // namespace opscope::tracefile
