#include "outside/formats/opscope_trace.h"

#include <algorithm>
#include <map>

#include "common/tracefile/reader.h"

namespace opscope {
namespace {

class Importer {
 public:
  explicit Importer(const tracefile::Contents& contents) : contents_(contents) {}

  Trace import() && {
    trace_.source.complete = contents_.complete;
    trace_.source.dropped = static_cast<int64_t>(contents_.dropped);
    trace_.source.invalid = static_cast<int64_t>(contents_.damaged);
    for (const auto& record : contents_.records) add_record(record);
    if (trace_.measurement) trace_.load_ns = trace_.measurement->load_ns;
    if (trace_.model && !is_consistent(*trace_.model)) {
      trace_.model.reset();
      ++trace_.source.invalid;
    }

    trace_.source.invalid += static_cast<int64_t>(std::erase_if(trace_.counts, [&](const CallCounts& call) {
      return call.site >= trace_.sites.size() || call.counts.size() != trace_.counters.names.size();
    }));

    for (const Site& site : trace_.sites) is_work_.push_back(site.id != 0 && site.role == Role::work ? 1 : 0);
    std::map<uint32_t, std::vector<const tracefile::SpanChunk*>> lanes;
    for (const auto& chunk : contents_.span_chunks) lanes[chunk.lane].push_back(&chunk);
    for (const auto& [id, chunks] : lanes) {
      Lane lane{chunks[0]->process, chunks[0]->thread};
      size_t spans = 0;
      for (const auto* chunk : chunks) spans += chunk->spans.size();
      lane.reserve(spans);
      for (const auto* chunk : chunks) add_spans(*chunk, lane);
      trace_.lanes.push_back(std::move(lane));
    }
    return std::move(trace_);
  }

 private:
  template <class Record>
  void take(const tracefile::Record& record, auto keep) {
    if (record.type != Record::record_type) return;
    auto decoded = wire::decode<Record>(record.payload);
    if (decoded) {
      keep(std::move(*decoded));
    } else {
      ++trace_.source.invalid;
    }
  }

  // Ids are handed out in order, so one far past the number of records is damage, not a table to make.
  template <class Record>
  void define(std::vector<Record>& table, Record record, bool valid) {
    if (!valid || record.id == 0 || record.id > 2 * contents_.records.size() + 1024) {
      ++trace_.source.invalid;
      return;
    }
    table.resize(std::max<size_t>(table.size(), record.id + 1));
    table[record.id] = std::move(record);
  }

  void add_record(const tracefile::Record& record) {
    take<Site>(record, [&](Site site) {
      const bool valid = static_cast<size_t>(site.level) < level_names.size();
      define(trace_.sites, std::move(site), valid);
    });
    take<Shapes>(record, [&](Shapes shapes) { define(trace_.shapes, std::move(shapes), true); });
    take<ProbeStatus>(record, [&](ProbeStatus status) { trace_.probes.push_back(std::move(status)); });
    take<RunSamples>(record, [&](const RunSamples& samples) {
      trace_.samples.insert(trace_.samples.end(), samples.runs.begin(), samples.runs.end());
    });
    take<Measurement>(record, [&](Measurement measurement) { trace_.measurement = std::move(measurement); });
    take<CounterSet>(record, [&](CounterSet counters) { trace_.counters = std::move(counters); });
    take<CallCounts>(record, [&](CallCounts call) {
      call.time = static_cast<uint64_t>(contents_.to_ns(call.time));
      trace_.counts.push_back(std::move(call));
    });
    take<Machine>(record, [&](Machine machine) { trace_.machine = std::move(machine); });
    take<ResolvedModel>(record, [&](ResolvedModel model) { trace_.model = std::move(model); });
  }

  bool is_consistent(const ResolvedModel& model) const {
    return std::ranges::all_of(model.operators, [&](const ResolvedOperator& op) {
      return op.site < trace_.sites.size() &&
             std::ranges::all_of(op.layers, [&](uint32_t layer) { return layer < model.layers.size(); });
    });
  }

  void add_spans(const tracefile::SpanChunk& chunk, Lane& lane) {
    const tracefile::TickConverter to_ns = chunk.in_nanoseconds ? tracefile::TickConverter() : contents_.to_ns;
    const size_t shapes = trace_.shapes.size();
    for (const tracefile::Span& span : chunk.spans) {
      const uint32_t site = span.site;
      const uint64_t duration = span.duration;
      // Both ends are converted, so that spans which touch in ticks still touch.
      const int64_t start = to_ns(span.start);
      const int64_t end = to_ns(span.start + duration);
      const bool timed = duration != tracefile::still_open && start >= 0 && start <= end && end < latest_time_ns;
      if (timed && site < is_work_.size() && is_work_[site] != 0) [[likely]] {
        lane.add(start, end - start, site, span.shapes < shapes ? span.shapes : 0);
      } else if (site >= trace_.sites.size() || trace_.sites[site].id == 0 ||
                 (!timed && duration != tracefile::still_open)) {
        ++trace_.source.invalid;
      } else if (timed) {
        trace_.runs.push_back({start, end, trace_.sites[site].role == Role::warm_up});
      } else {
        trace_.source.open.push_back(trace_.sites[site].name);
      }
    }
  }

  const tracefile::Contents& contents_;
  Trace trace_;
  std::vector<uint8_t> is_work_;  // by site, small enough to stay in the cache
};

tracefile::Span to_span(int64_t start_ns, int64_t duration_ns, uint32_t site, uint32_t shapes) {
  return {static_cast<uint64_t>(start_ns), static_cast<uint64_t>(duration_ns), site, shapes};
}

}  // namespace

Result<Trace> import_opscope_trace(std::string_view bytes) {
  const tracefile::Contents contents = TRY(tracefile::read(bytes));
  return Importer(contents).import();
}

Result<> append_spans(const Trace& trace, tracefile::TraceFile& file) {
  for (const Site& site : std::span(trace.sites).subspan(1)) file.append(site);
  for (const Shapes& shapes : std::span(trace.shapes).subspan(1)) file.append(shapes);
  for (const Lane& lane : trace.lanes) {
    std::vector<tracefile::Span> spans;
    spans.reserve(lane.size());
    for (size_t i = 0; i < lane.size(); ++i)
      spans.push_back(to_span(lane.start_ns[i], lane.duration_ns[i], lane.site[i], lane.shapes[i]));
    TRY(file.append_spans_ns(lane.process, lane.thread, spans));
  }

  const auto run_site = static_cast<uint32_t>(trace.sites.size());
  file.append(site_of_runs(Role::run, run_site));
  file.append(site_of_runs(Role::warm_up, run_site + 1));
  std::vector<tracefile::Span> runs;
  runs.reserve(trace.runs.size());
  for (const Run& run : trace.runs)
    runs.push_back(to_span(run.start_ns, run.end_ns - run.start_ns, run_site + (run.warm_up ? 1 : 0), 0));
  return file.append_spans_ns(0, 0, runs);
}

}  // namespace opscope
