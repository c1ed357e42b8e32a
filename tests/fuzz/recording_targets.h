// The targets for what a recording leaves besides an ordinary trace: a spool, a flight recording and counter images.
#pragma once

#include <protozero/varint.hpp>

#include "common/base/wire.h"
#include "common/tracefile/image_packing.h"
#include "fuzz/small_samples.h"
#include "fuzz/trace_stages.h"
#include "outside/import/read_profile.h"
#include "outside/live/flight_format.h"
#include "outside/live/snapshot.h"

namespace opscope::fuzz {

// An input holds only these bytes of a header. The rest has the path of the spool, which the fuzzer must not choose.
inline constexpr size_t fuzzed_header_bytes = offsetof(tracefile::Header, unused);

inline tracefile::Header expanded_header(std::string_view start) {
  return header_of(start.substr(0, fuzzed_header_bytes));
}

inline std::string_view start_of(const tracefile::Header& header) {
  return bytes_of(header).substr(0, fuzzed_header_bytes);
}

// The input has the header and the chunks of an unfinished trace, and then those of its spool.
inline bool read_spool(std::string_view bytes, Choices& choices) {
  const auto [trace_header, trace_chunks, spool_header, spool_chunks] = parts_of<4>(bytes);
  const FileInMemory spool(std::string(bytes_of(expanded_header(spool_header))) + spool_chunks);
  tracefile::Header header = expanded_header(trace_header);
  spool.path().copy(header.spool.data(), header.spool.size());
  const FileInMemory trace(std::string(bytes_of(header)) + trace_chunks);
  const auto snapshot = Snapshot::take(trace.path());
  return snapshot && *snapshot && use(parse_profile((*snapshot)->bytes()), choices);
}

// The collector has moved all but the last chunk to the trace, and the spool still has them all.
inline Seeds as_spool(std::string_view sample) {
  if (!tracefile::is_trace(sample)) return {};
  const std::string small = shrunk(sample);
  const std::string_view chunks = std::string_view(small).substr(tracefile::header_bytes);
  tracefile::Header header = header_of(small);
  header.finished = 0;
  header.stopped = header.calibration[1].ticks;
  return {
      joined({start_of(header), chunks.substr(0, chunks.size() - tracefile::chunk_unit), start_of(header), chunks})};
}

// The input has the header, the state, two slots of the ring, the chunks that are still in the spool, and bits to flip
// in the index. The target lays them out as a file, most of which is padding that the fuzzer need not see.
inline bool read_flight_recording(std::string_view bytes, Choices& choices) {
  const auto [header, state, older, newer, tail, flips] = parts_of<6>(bytes);
  const flight::Index index{.slot_bytes = tracefile::round_up(std::max({state.size(), older.size(), newer.size()}), 8),
                            .state_bytes = state.size(),
                            .newest = 1,
                            .used_bytes = {older.size(), newer.size()}};
  std::string file(index.offset_of(2), '\0');
  const auto place = [&](uint64_t offset, std::string_view part) { part.copy(&file[offset], part.size()); };
  place(0, bytes_of(expanded_header(header)));
  place(flight::index_offset, bytes_of(index));
  place(index.state_offset(), state);
  place(index.offset_of(0), older);
  place(index.offset_of(1), newer);
  for (size_t i = 0; i < std::min(flips.size(), sizeof index); ++i) file[flight::index_offset + i] ^= flips[i];

  if (choices.one_in(16)) std::ignore = Snapshot::take(FileInMemory(file).path());
  return use(flight::to_trace(file, tail).and_then(parse_profile), choices);
}

inline Seeds as_flight_recording(std::string_view sample) {
  auto input = Input::of(sample);
  const std::string_view file = input ? input->whole().value_or("") : "";
  if (!flight::is_flight_recording(file)) return {};
  flight::Index index{};
  file.copy(reinterpret_cast<char*>(&index), sizeof index, flight::index_offset);
  auto state = wire::decode<flight::State>(file.substr(index.state_offset(), index.state_bytes));
  require(state.has_value());
  for (flight::ModelHistory& model : state->history.models) {
    model.slowest.resize(std::min<size_t>(model.slowest.size(), 1));
    model.durations = {};
    for (const flight::KeptRun& run : model.slowest) model.durations.add(run.duration);
  }
  state->history.for_each_kept([](flight::KeptRun& run) { run.chunks = shrunk_chunks(run.chunks, 1); });
  std::map<uint32_t, int> kept_of_type;
  state->records = first_records(state->records, kept_of_type);
  state->counted_slot = 1;
  state->counted_bytes = 0;
  const auto slot = [&](uint64_t age) {
    return shrunk_chunks(file.substr(index.offset_of(index.newest - age), index.used(index.newest - age)), 1);
  };
  return {joined({file.substr(0, fuzzed_header_bytes), wire::encode(*state), slot(3), slot(2), slot(1),
                  std::string(sizeof index, '\0')})};
}

inline uint64_t stated_size(std::string_view packed_image) try {
  const char* start = packed_image.data();
  return protozero::decode_varint(&start, start + packed_image.size());
} catch (const protozero::exception&) {
  return 0;
}

// The input has a packed image, and the image that it is the difference from.
inline bool read_counter_image(std::string_view bytes, Choices&) {
  const auto [packed, base] = parts_of<2>(bytes);
  // A large size that is allowed only makes the same loop run for longer.
  if (const uint64_t size = stated_size(packed); size > 4096 && size <= tracefile::largest_packed_image) return false;
  const auto image = tracefile::unpack_image(packed, base);
  if (image) require(tracefile::unpack_image(tracefile::pack_image(*image, base), base) == *image);
  return image.has_value();
}

inline Seeds as_counter_image(std::string_view sample) {
  const std::string_view base = sample.substr(0, 64);
  return {joined({tracefile::pack_image(sample.substr(0, 100), base), base})};
}

}  // namespace opscope::fuzz
