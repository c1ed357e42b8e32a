// The low-level reader of a trace file. It finds the chunks and does not interpret their contents.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/page_releaser.h"
#include "common/base/result.h"
#include "common/tracefile/clock.h"
#include "common/tracefile/layout.h"

namespace opscope::tracefile {

struct SpanChunk {
  uint32_t lane = 0;
  uint32_t process = 0;
  uint32_t thread = 0;
  bool in_nanoseconds = false;
  std::span<const Span> spans;  // The used slots, which are those before the first with site 0.
};

struct AllocationChunk {
  uint32_t lane = 0;
  uint32_t process = 0;
  uint32_t thread = 0;
  std::string_view body;
};

struct Record {
  uint32_t type = 0;
  std::string_view payload;
};

// A parsed trace. Its spans and payloads point into the bytes that were passed to read().
struct Contents {
  bool complete = false;  // The command finished the trace, and the file has not been truncated since.
  uint64_t dropped = 0;
  uint64_t damaged = 0;    // The number of malformed chunks and records.
  uint32_t processes = 0;  // The number of processes that attached to the trace.
  uint64_t stopped = 0;    // See Header::stopped.
  uint64_t resumed = 0;    // See Header::resumed.
  uint32_t losses = 0;     // See Header::losses.
  std::vector<Loss> lost;
  TickConverter to_ns;
  std::vector<SpanChunk> span_chunks;
  std::vector<std::string_view> record_chunks;  // their bodies
  std::vector<AllocationChunk> allocation_chunks;

  // The time in nanoseconds after which events of this process may be missing, or INT64_MAX.
  int64_t stop_of(uint32_t process) const;
};

bool is_trace(std::string_view bytes);

// `bytes` must be aligned to 8 bytes, which a memory mapping always is.
Result<Contents> read(std::string_view bytes, PageReleaser& pages);

// Returns the number of malformed records.
uint64_t for_each_record(const Contents& contents, PageReleaser& pages,
                         const std::function<void(const Record&)>& visit);

struct VisitedRecords {
  size_t bytes = 0;         // of the whole records
  bool is_damaged = false;  // A malformed record follows them.
};

// Calls `visit` with each whole record in the body of one chunk.
VisitedRecords visit_records(std::string_view body, const std::function<void(const Record&)>& visit);

}  // namespace opscope::tracefile
