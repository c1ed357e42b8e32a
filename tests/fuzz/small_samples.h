// Shrinks sample profiles. A small seed is read faster, and more of its mutations hit something new.
#pragma once

#include <map>

#include "common/tracefile/spool_reader.h"
#include "fuzz/support.h"
#include "outside/import/base/json_text.h"
#include "outside/import/chrome/chrome_trace.h"
#include "outside/import/chrome/event_stream.h"
#include "outside/live/chunks.h"
#include "outside/live/flight_reader.h"

namespace opscope::fuzz {

// Keeps the first few short records of each type.
inline std::string first_records(std::string_view body, std::map<uint32_t, int>& kept_of_type) {
  std::string kept;
  for (const tracefile::Record& record : tracefile::records_in(body)) {
    if (record.payload.size() < 1024 && ++kept_of_type[record.type] <= 6)
      tracefile::append_record(kept, record.type, record.payload);
  }
  return kept;
}

// Keeps the first records, and as many events of the first chunks as fit in the smallest size of chunk.
inline std::string shrunk_chunks(std::string_view chunks, int most_event_chunks) {
  std::map<uint32_t, int> kept_of_type;
  std::string records;
  std::string events;
  flight::for_each_chunk(chunks, [&](const tracefile::ChunkHeader& header, std::string_view body, size_t) {
    if (header.kind == tracefile::ChunkKind::records) {
      records += first_records(body, kept_of_type);
    } else if (most_event_chunks-- > 0) {
      events += tracefile::make_chunk(header, body.substr(0, tracefile::chunk_unit - sizeof header));
    }
  });
  return records.empty() ? events : tracefile::make_chunk({.kind = tracefile::ChunkKind::records}, records) + events;
}

inline tracefile::Header header_of(std::string_view bytes) {
  tracefile::Header header{};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

// A sample that cannot be shrunk is returned as it is.
inline std::string shrunk(std::string_view sample) {
  if (tracefile::is_trace(sample) && !flight::is_flight_recording(sample)) {
    const std::string chunks = shrunk_chunks(sample.substr(tracefile::header_bytes), 3);
    tracefile::Header header = header_of(sample);
    header.end = header.capacity = sizeof header + chunks.size();
    return std::string(bytes_of(header)) + chunks;
  }
  // The importers of JSON events read a truncated file up to its last whole event.
  return std::string(is_chrome_trace(sample) ? sample.substr(0, find_events(sample) + 2048) : sample);
}

// Cuts JSON events into short files, which together have nearly every event.
inline Seeds slices_of_events(std::string_view sample) {
  constexpr size_t slice_bytes = 1536;
  const std::string_view head = sample.substr(0, find_events(sample) + 1);
  Seeds slices;
  for (std::string_view rest = sample.substr(head.size()); rest.size() > slice_bytes;) {
    const size_t size = std::min(last_event_start(rest.substr(0, slice_bytes)), slice_bytes);
    slices.push_back(std::string(head).append(rest.substr(0, size)));
    rest.remove_prefix(size);
  }
  return slices;
}

inline Seeds with_shrunk(std::string_view sample) {
  Seeds seeds = is_chrome_trace(sample) ? slices_of_events(sample) : Seeds();
  seeds.emplace_back(sample);
  if (std::string small = shrunk(sample); small != sample) seeds.push_back(std::move(small));
  return seeds;
}

}  // namespace opscope::fuzz
