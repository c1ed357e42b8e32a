#include "inside/api/session_reader.h"

#include <unistd.h>

#include "common/base/units.h"
#include "common/tracefile/device_records.h"
#include "common/tracefile/recorder.h"

namespace opscope::api {

using tracefile::observe;

SessionReader::SessionReader(Descriptor spool, bool frees)
    : spool_(std::move(spool)), frees_(frees), size_(lseek(spool_.get(), 0, SEEK_END)), scanner_(spool_.get(), size_) {}

void SessionReader::find_new_chunks() {
  const tracefile::Header& header = recorder::header();
  const uint64_t end = observe(header.end);
  std::vector<tracefile::FoundChunk> found;
  if (const uint32_t laps = observe(header.laps); std::exchange(laps_, laps) == laps) {
    found = scanner_.scan_to(end);
  } else {
    // The collector has moved on to another part of the file, so all of it is searched.
    std::vector<tracefile::Extent> gaps;
    found = tracefile::find_chunks(spool_.get(), {tracefile::header_bytes, size_}, gaps);
    const uint64_t newer_end = observe(header.end);
    std::erase_if(found,
                  [&](const tracefile::FoundChunk& chunk) { return chunk.offset >= end && chunk.offset < newer_end; });
    unfinished_.clear();
    scanner_ = {spool_.get(), size_};
    scanner_.continue_in({end, size_});
  }
  scanner_.forget_gaps_older_than(5 * second_ns);
  for (const tracefile::FoundChunk& chunk : found) {
    // Sites may have been defined by the process that this one was forked from.
    const bool has_own_spans =
        chunk.header.kind == tracefile::ChunkKind::spans && chunk.header.process == static_cast<uint32_t>(getpid());
    if (chunk.header.kind == tracefile::ChunkKind::records || has_own_spans) unfinished_.push_back({chunk});
  }
}

void SessionReader::take_records(bool are_own, std::vector<RunUsage>& usages) {
  for (const tracefile::Record& record : copy_.records()) {
    if (const uint64_t key = tracefile::definition_key(record); key != 0) {
      definitions_[key] = record.payload;
    } else if (tracefile::is_definition(record.type)) {
      descriptions_.emplace(record.type, record.payload);
    } else if (record.type == DeviceNotice::record_type && are_own) {
      notices_.emplace_back(record.payload);
    } else if (record.type == RunUsage::record_type && are_own) {
      wire::decode<RunUsage>(record.payload).map([&](const RunUsage& usage) { usages.push_back(usage); });
    }
  }
}

std::vector<RunUsage> SessionReader::read_new(const TakeSpans& take) {
  find_new_chunks();
  // A forked process may have yet to read the definitions that it inherited.
  const bool is_alone = observe(recorder::header().last_process) == 1;
  std::vector<RunUsage> usages;
  for (Unfinished& next : std::exchange(unfinished_, {})) {
    if (!tracefile::refresh(spool_.get(), next.chunk)) continue;
    const bool is_own = next.chunk.header.process == static_cast<uint32_t>(getpid());
    copy_.read(spool_.get(), next.chunk, next.read_bytes);
    next.read_bytes = copy_.used_bytes();
    if (is_own) take(next.chunk.header, copy_.spans());
    take_records(is_own, usages);
    if (next.chunk.header.closed == 0) {
      unfinished_.push_back(next);
    } else if (frees_ && is_own && (next.chunk.header.kind == tracefile::ChunkKind::spans || is_alone)) {
      scanner_.release(next.chunk);
    }
  }
  if (scanner_.released_bytes() > 1 << 20) scanner_.free_released();
  return usages;
}

}  // namespace opscope::api
