// Writes a Trace in the form that opscope's own trace files have.
#include "outside/import/base/opscope_trace.h"
#include "outside/import/base/stored_records.h"

namespace opscope {
namespace {

struct RecordWriter {
  RecordList list;

  // Each overload of add() appends the records for one member of TraceRecords.
  template <class T>
  void add(const T& value) {
    using Record = typename StoredAs<T>::Record;
    // A table has an empty entry for each id that no record defined.
    if constexpr (IndexedById<T>) {
      if (value.id == 0) return;
    }
    list.records.push_back({Record::record_type, wire::encode(value)});
  }
  template <class T>
  void add(const std::optional<T>& value) {
    if (value) add(*value);
  }
  template <class T>
  void add(const std::vector<T>& values) {
    for (const T& value : values) add(value);
  }
  void add(const std::vector<RunSample>& samples) { add(RunSamples{samples}); }
  // Model files and counter images are left out. They are large, and only needed to compute `model` and `gpu_metrics`.
  void add(const std::vector<ModelFile>& /*files*/) {}
  void add(const std::vector<CounterImage>& /*images*/) {}
  void add(const std::vector<AllocationOrigin>& /*origins*/) {}  // No export has the events that refer to them.
};

tracefile::Span to_span(int64_t start_ns, int64_t duration_ns, uint32_t site, uint32_t shapes) {
  return {static_cast<uint64_t>(start_ns), static_cast<uint64_t>(duration_ns), site, shapes};
}

}  // namespace

std::string encode_records(const TraceRecords& records) {
  RecordWriter writer;
  // for_each_member() is not const, because reading uses it too.
  const_cast<TraceRecords&>(records).for_each_member([&](const auto& member) { writer.add(member); });
  return wire::encode(writer.list);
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
