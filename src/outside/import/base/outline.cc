// Every later release must read old exports, so never reuse a field number in this file.

#include "outside/import/base/outline.h"

#include <cmath>

#include "common/base/wire.h"
#include "outside/import/base/opscope_trace.h"

namespace opscope {
namespace {

struct LaneHeader {
  uint32_t process = 0;
  uint32_t thread = 0;
  std::string name;
  std::optional<size_t> device;

  void fields(auto& field) { field(1, process), field(2, thread), field(3, name), field(4, device); }
};

struct CounterColumns {
  uint32_t process = 0;
  std::string name;
  std::vector<int64_t> times_ns;
  std::vector<double> values;

  void fields(auto& field) { field(1, process), field(2, name), field(3, times_ns), field(4, values); }
};

// The memory events of another tool's profile. Those of --memory are left out, because a viewer could not load so many.
struct ImportedAllocations {
  struct Thread {
    uint32_t process = 0;
    uint32_t thread = 0;
    std::vector<std::string> chunks;

    void fields(auto& field) { field(1, process), field(2, thread), field(3, chunks); }
  };
  std::string device;
  std::vector<Thread> threads;

  void fields(auto& field) { field(1, device), field(2, threads); }
};

struct Outline {
  std::string records;  // encoded as in a trace file, so that the trace reader validates them
  TraceMetadata metadata;
  StoredWarnings notices;
  std::vector<LaneHeader> lanes;
  std::vector<CounterColumns> counters;
  ImportedAllocations allocations;

  void fields(auto& field) {
    field(1, records), field(2, lanes), field(7, notices.messages), field(12, counters), field(13, notices.ids);
    field(100, allocations);  // Lower numbers are left to TraceMetadata.
    metadata.fields(field);
  }
};

// Checks a time or a count. Both have the same upper limit.
bool is_in_range(int64_t value) { return value >= 0 && value < latest_time_ns; }

bool is_valid_counter(const CounterColumns& columns) {
  return columns.times_ns.size() == columns.values.size() && std::ranges::all_of(columns.times_ns, is_in_range) &&
         std::ranges::all_of(columns.values, [](double value) { return std::isfinite(value); });
}

// Checks every index, time and count, because an export may have been damaged or edited.
bool is_consistent(const Outline& outline, const TraceRecords& records) {
  const TraceMetadata& metadata = outline.metadata;
  const auto is_valid_run = [&](const Run& run) {
    return run.site < records.sites.size() && is_in_range(run.start_ns) && is_in_range(run.end_ns) &&
           run.start_ns <= run.end_ns;
  };
  const auto is_valid_summary = [&](const Summary& summary) {
    return summary.site < records.sites.size() && summary.shapes < records.shapes.size() && summary.is_possible();
  };
  const auto is_valid_lane = [&](const LaneHeader& lane) {
    return !lane.device || *lane.device < metadata.devices.size();
  };
  const Source& source = metadata.source;
  const std::array counts = {source.invalid,       source.dropped,     source.dropped_with_notice,
                             metadata.failed_runs, metadata.failed_ns, metadata.stated ? metadata.stated->runs : 0};
  return std::ranges::all_of(metadata.runs, is_valid_run) &&
         std::ranges::all_of(metadata.summaries, is_valid_summary) &&
         std::ranges::all_of(outline.lanes, is_valid_lane) && std::ranges::all_of(outline.counters, is_valid_counter) &&
         std::ranges::all_of(counts, is_in_range);
}

}  // namespace

std::string encode_outline(const Trace& trace) {
  Outline outline{.records = encode_records(trace), .metadata = static_cast<const TraceMetadata&>(trace)};
  outline.notices.add(trace.notices);
  for (const Lane& lane : trace.lanes) outline.lanes.push_back({lane.process, lane.thread, lane.name, lane.device});
  for (const CounterTrack& track : trace.counter_tracks) {
    CounterColumns& columns = outline.counters.emplace_back(CounterColumns{track.process, track.name});
    for (const auto& [ns, value] : track.points) columns.times_ns.push_back(ns), columns.values.push_back(value);
  }
  outline.allocations.device = trace.allocations.device;
  for (const AllocationLog& log : trace.allocations.threads) {
    if (trace.allocations.has_only_tensors)
      outline.allocations.threads.push_back({log.process, log.thread, log.chunks});
  }
  return wire::encode(outline);
}

Result<Trace> decode_outline(std::string_view bytes) {
  Outline outline = TRY(wire::decode<Outline>(bytes));
  Trace trace = TRY(decode_records(outline.records));
  if (!is_consistent(outline, trace)) return fail(ErrorId::bad_profile, "its opscope metadata is damaged");

  static_cast<TraceMetadata&>(trace) = std::move(outline.metadata);
  trace.notices = outline.notices.all();
  for (LaneHeader& lane : outline.lanes)
    trace.lanes.push_back({lane.process, lane.thread, std::move(lane.name), lane.device});
  for (CounterColumns& columns : outline.counters) {
    CounterTrack& track = trace.counter_tracks.emplace_back(CounterTrack{columns.process, std::move(columns.name)});
    for (size_t i = 0; i < columns.values.size(); ++i) track.points.push_back({columns.times_ns[i], columns.values[i]});
  }
  trace.allocations = {.device = std::move(outline.allocations.device), .has_only_tensors = true};
  for (auto& [process, thread, chunks] : outline.allocations.threads)
    trace.allocations.threads.push_back({process, thread, std::move(chunks)});
  return trace;
}

}  // namespace opscope
