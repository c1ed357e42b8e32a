#include "common/tracefile/spool_reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/files.h"
#include "common/tracefile/allocation_events.h"
#include "common/tracefile/device_records.h"
#include "common/tracefile/records.h"

namespace opscope::tracefile {
namespace {

bool begins_chunk(const ChunkHeader& header, uint64_t room) {
  const bool is_known =
      header.kind == ChunkKind::spans || header.kind == ChunkKind::records || header.kind == ChunkKind::allocations;
  return is_known && header.size != 0 && header.size % chunk_unit == 0 && header.size <= room;
}

// The offset of the next place at which a chunk may begin, after an unwritten one at `offset`.
uint64_t skip_unwritten(int spool, uint64_t offset, uint64_t end) {
  const off_t data = lseek(spool, static_cast<off_t>(offset + chunk_unit), SEEK_DATA);
  return data < 0 ? end : std::min(round_up(static_cast<uint64_t>(data), chunk_unit), end);
}

std::span<const Span> as_spans(std::string_view body) {
  return {reinterpret_cast<const Span*>(body.data()), body.size() / sizeof(Span)};
}

}  // namespace

bool is_definition(uint32_t type) {
  return type == Site::record_type || type == Shapes::record_type || type == ModelFile::record_type ||
         type == ProbeStatus::record_type || type == DeviceQueue::record_type || type == CounterSet::record_type ||
         type == Machine::record_type || type == Recording::record_type;
}

uint32_t own_pid_namespace() {
  const int host_errno = errno;
  struct stat status{};
  stat("/proc/self/ns/pid", &status);
  errno = host_errno;
  return static_cast<uint32_t>(status.st_ino);
}

std::vector<FoundChunk> find_chunks(int spool, Extent extent, std::vector<Extent>& gaps) {
  std::vector<FoundChunk> chunks;
  bool is_in_gap = false;
  for (uint64_t offset = extent.begin; offset < extent.end;) {
    FoundChunk chunk{offset};
    // The second reading has every field that was written before `kind`.
    if (read_at(spool, offset, chunk.header) && chunk.header.kind != ChunkKind::unwritten &&
        read_at(spool, offset, chunk.header) && begins_chunk(chunk.header, extent.end - offset)) {
      chunks.push_back(chunk);
      offset += chunk.header.size;
      is_in_gap = false;
    } else {
      if (!std::exchange(is_in_gap, true)) gaps.push_back({offset});
      gaps.back().end = offset = skip_unwritten(spool, offset, extent.end);
    }
  }
  return chunks;
}

bool refresh(int spool, FoundChunk& chunk) {
  if (chunk.header.closed != 0) return true;
  ChunkHeader now{};
  if (!read_at(spool, chunk.offset, now) || now.calibration.ticks != chunk.header.calibration.ticks) return false;
  chunk.header.closed = now.closed;
  return true;
}

void ChunkCopy::read(int spool, const FoundChunk& chunk, uint32_t skipped) {
  kind_ = chunk.header.kind;
  skipped_ = skipped;
  const uint64_t offset = chunk.offset + sizeof chunk.header + skipped;
  const auto read_start = [&](size_t size) {
    if (words_.size() <= size / sizeof(uint64_t)) words_.resize(size / sizeof(uint64_t) + 1);
    const std::span bytes(reinterpret_cast<char*>(words_.data()), size);
    return read_at(spool, offset, bytes) ? used_bytes_of(kind_, {bytes.data(), size}) : 0;
  };

  // Most of a large chunk that is still being written may be empty.
  size_t size = chunk.header.size - sizeof chunk.header - skipped;
  if (chunk.header.closed == 0 && kind_ != ChunkKind::records) {
    const auto half = [&] { return size / sizeof(Span) / 2 * sizeof(Span); };
    const auto is_empty_at = [&](uint64_t place) {
      std::array<uint64_t, sizeof(Span) / sizeof(uint64_t)> words{};
      return read_at(spool, place, words) && words == decltype(words){};
    };
    while (size > 4096 && is_empty_at(offset + half())) size = half();
  }
  uint32_t used = read_start(size);
  // The first reading may have seen the field that makes an event valid before the event's other fields.
  if (chunk.header.closed == 0) used = read_start(used);
  used_ = skipped + used;
}

std::span<const Span> ChunkCopy::spans() const { return as_spans(kind_ == ChunkKind::spans ? body() : ""); }

std::vector<Record> ChunkCopy::records() const { return records_in(kind_ == ChunkKind::records ? body() : ""); }

uint32_t used_bytes_of(ChunkKind kind, std::string_view body) {
  if (kind == ChunkKind::allocations) return static_cast<uint32_t>(HeapEventCoder::used_part(body).size());
  if (kind != ChunkKind::spans) return static_cast<uint32_t>(visit_records(body, [](const Record&) {}).bytes);
  const auto spans = as_spans(body);
  return static_cast<uint32_t>((std::ranges::find(spans, 0U, &Span::site) - spans.begin()) * sizeof(Span));
}

std::vector<Record> records_in(std::string_view body) {
  std::vector<Record> records;
  visit_records(body, [&](const Record& record) { records.push_back(record); });
  return records;
}

void append_record(std::string& body, uint32_t type, std::string_view payload) {
  body.append(bytes_of(RecordHeader{type, static_cast<uint32_t>(payload.size())})).append(payload);
  body.resize(round_up(body.size(), 8));
}

std::string make_chunk(ChunkHeader header, std::string_view body) {
  header.size = static_cast<uint32_t>(round_up(sizeof header + body.size(), chunk_unit));
  std::string bytes;
  bytes.reserve(header.size);
  bytes.append(bytes_of(header)).append(body).resize(header.size);
  return bytes;
}

bool free_extent(int spool, Extent extent) {
  return fallocate(spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(extent.begin),
                   static_cast<off_t>(extent.end - extent.begin)) == 0;
}

}  // namespace opscope::tracefile
