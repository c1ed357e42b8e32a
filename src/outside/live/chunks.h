// Walks over chunks that lie end to end in memory.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "common/tracefile/spool_reader.h"

namespace opscope::flight {

// Calls `visit(header, body, offset)` for each chunk, up to the first that is damaged.
void for_each_chunk(std::string_view bytes, auto visit) {
  tracefile::ChunkHeader header{};
  for (size_t at = 0; at + sizeof header <= bytes.size(); at += header.size) {
    std::memcpy(&header, &bytes[at], sizeof header);
    if (header.size < sizeof header || header.size > bytes.size() - at) return;
    visit(header, bytes.substr(at + sizeof header, header.size - sizeof header), at);
  }
}

// Copies the spans in the body of a chunk, which need not be aligned.
inline std::vector<tracefile::Span> spans_in(std::string_view body) {
  std::vector<tracefile::Span> spans(body.size() / sizeof(tracefile::Span));
  if (!spans.empty()) std::memcpy(spans.data(), body.data(), spans.size() * sizeof(tracefile::Span));
  spans.erase(std::ranges::find(spans, 0U, &tracefile::Span::site), spans.end());
  return spans;
}

}  // namespace opscope::flight
