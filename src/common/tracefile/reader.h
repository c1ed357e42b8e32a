// A plain reader of the trace file: it finds the chunks and interprets nothing in them.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/tracefile/clock.h"
#include "common/tracefile/layout.h"

namespace opscope::tracefile {

struct SpanChunk {
  uint32_t lane = 0;
  uint32_t process = 0;
  uint32_t thread = 0;
  bool in_nanoseconds = false;
  std::span<const Span> spans;  // up to the first with site 0
  bool full = false;
};

struct Record {
  uint32_t type = 0;
  std::string_view payload;
};

// Views of the bytes that were read.
struct Contents {
  bool complete = false;  // finished by its command, and not cut since
  uint64_t dropped = 0;
  uint64_t damaged = 0;    // chunks and records that make no sense
  uint32_t processes = 0;  // that attached
  uint64_t stopped = 0;    // as in the header
  TickConverter to_ns;
  std::vector<SpanChunk> span_chunks;
  std::vector<Record> records;
};

bool is_trace(std::string_view bytes);

// `bytes` must be aligned to 8, as a mapping is.
Result<Contents> read(std::string_view bytes);

}  // namespace opscope::tracefile
