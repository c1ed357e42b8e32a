// Reads opscope's own trace files into a Trace.
#include <algorithm>
#include <map>

#include "common/base/units.h"
#include "common/tracefile/allocation_events.h"
#include "common/tracefile/reader.h"
#include "common/tracefile/spool_reader.h"
#include "outside/import/base/device_events.h"
#include "outside/import/base/guesses.h"
#include "outside/import/base/opscope_lanes.h"
#include "outside/import/base/opscope_trace.h"
#include "outside/import/base/stored_records.h"
#include "outside/live/flight_reader.h"
#include "outside/live/snapshot.h"
#include "outside/trace/run_samples.h"

namespace opscope {
namespace {

class TraceFileImporter {
 public:
  explicit TraceFileImporter(const tracefile::Contents& contents, PageReleaser pages = {})
      : contents_(contents), pages_(pages) {}

  Trace import() && {
    trace_.source.complete = contents_.complete;
    trace_.source.dropped = static_cast<int64_t>(contents_.dropped);
    trace_.source.invalid = static_cast<int64_t>(contents_.damaged);
    trace_.processes = contents_.processes;
    reserve_for_records();
    trace_.source.invalid += static_cast<int64_t>(
        for_each_record(contents_, pages_, [&](const tracefile::Record& record) { add_record(record); }));
    if (trace_.measurement) trace_.load_ns = trace_.measurement->load_ns;
    if (trace_.model && !is_consistent(*trace_.model)) {
      trace_.model.reset();
      ++trace_.source.invalid;
    }

    if (trace_.code && !is_consistent(*trace_.code)) {
      trace_.code.reset();
      ++trace_.source.invalid;
    }

    if (trace_.recording)
      trace_.source.invalid += static_cast<int64_t>(std::erase_if(trace_.recording->resident, is_damaged));

    for (CallCounts& call : trace_.counts) call.time = static_cast<uint64_t>(contents_.to_ns(call.time));
    trace_.source.invalid += static_cast<int64_t>(std::erase_if(trace_.counts, [&](const CallCounts& call) {
      return call.site >= trace_.sites.size() || call.counts.size() != trace_.counters.names.size();
    }));

    guess_missing_dialects(trace_);
    const std::vector<uint32_t> work_sites = read_lanes(trace_, contents_, pages_, failures_);
    // An unprofiled run leaves no open spans.
    if (trace_.measurement && trace_.source.open.empty()) trace_.source.open = trace_.measurement->unfinished_operators;
    add_losses();
    add_allocations();
    add_devices(work_sites);
    sort_runs(trace_);
    add_recorded_usage();
    add_sampled_usage();
    return std::move(trace_);
  }

 private:
  // A list that grows takes twice its size while it moves. Only a thread's last recorded run may lack usage.
  void reserve_for_records() {
    size_t sites = 0;
    for_each_record(contents_, pages_, [&](const tracefile::Record& record) {
      ++record_count_;
      sites += record.type == Site::record_type ? 1 : 0;
      usage_count_ += record.type == RunUsage::record_type ? 1 : 0;
    });
    trace_.sites.reserve(sites + 1);
    trace_.runs.reserve(usage_count_ + contents_.span_chunks.size());
  }

  // Decodes `record` and passes it to `keep`, if it is of this type.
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

  bool is_valid(const Shapes& shapes) const { return is_plausible_id(shapes.id); }
  bool is_valid(const AllocationOrigin& origin) const { return is_plausible_id(origin.id); }
  bool is_valid(const Site& site) const {
    return is_plausible_id(site.id) && static_cast<size_t>(site.level) < level_names.size();
  }
  // Rejects a damaged id, which could make a table huge. Ids are consecutive, so a valid one is never far above the
  // number of records.
  bool is_plausible_id(uint32_t id) const { return id != 0 && id <= 2 * record_count_ + 1024; }

  // Each overload of read_into() stores `record` in a member of TraceRecords, if it is of that member's type.
  template <IndexedById T>
  void read_into(std::vector<T>& table, const tracefile::Record& record) {
    take<T>(record, [&](T entry) {
      if (!is_valid(entry)) return void(++trace_.source.invalid);
      table.resize(std::max<size_t>(table.size(), entry.id + 1));
      table[entry.id] = std::move(entry);
    });
  }
  template <class T>
  void read_into(std::vector<T>& list, const tracefile::Record& record) {
    take<typename StoredAs<T>::Record>(record, [&](T entry) { list.push_back(std::move(entry)); });
  }
  template <class T>
  void read_into(std::optional<T>& member, const tracefile::Record& record) {
    take<typename StoredAs<T>::Record>(record, [&](T value) { member = std::move(value); });
  }
  template <class T>
  void read_into(T& member, const tracefile::Record& record) {
    take<T>(record, [&](T value) { member = std::move(value); });
  }
  void read_into(std::vector<RunSample>& list, const tracefile::Record& record) {
    take<RunSamples>(record,
                     [&](const RunSamples& more) { list.insert(list.end(), more.runs.begin(), more.runs.end()); });
  }

  void add_record(const tracefile::Record& record) {
    trace_.for_each_member([&](auto& member) { read_into(member, record); });
    // These records become parts of runs, lanes and notices.
    take<RunFailure>(record, [&](const RunFailure& failure) { failures_.emplace(failure.thread, failure.start); });
    take<DeviceQueue>(record, [&](DeviceQueue queue) { queues_.push_back(std::move(queue)); });
    take<DeviceEvent>(record, [&](const DeviceEvent& event) { events_.push_back(event); });
    take<DeviceNotice>(record, [&](DeviceNotice notice) { add_notice(std::move(notice)); });
  }

  void add_notice(DeviceNotice notice) {
    const int64_t dropped = std::clamp<int64_t>(notice.dropped, 0, INT32_MAX);
    trace_.source.dropped += dropped;
    trace_.source.dropped_with_notice += dropped;
    dropped_by_notice_[{std::move(notice.message), std::move(notice.id)}] += dropped;
  }

  void add_losses() {
    for (const tracefile::Loss& loss : contents_.lost) {
      const std::string cause = loss.error == EOVERFLOW ? "too many of its spans never ended"
                                                        : fmt::format("it could not map more of the trace ({})",
                                                                      std::generic_category().message(loss.error));
      trace_.notices.push_back(Warning{"process-not-recorded",
                                       fmt::format("process {} was not recorded to its end: {}", loss.process, cause)});
    }
    if (const int64_t more = contents_.losses - std::ssize(contents_.lost); more > 0)
      trace_.notices.push_back(
          Warning{"process-not-recorded", fmt::format("{} more were not recorded to their end", more)});
    if (contents_.losses != 0 && contents_.stopped == 0) trace_.source.dropped_with_notice = trace_.source.dropped;
  }

  void add_allocations() {
    std::map<uint32_t, AllocationLog> by_lane;
    for (const tracefile::AllocationChunk& chunk : contents_.allocation_chunks) {
      pages_.will_read(chunk.body);
      AllocationLog& log = by_lane.try_emplace(chunk.lane, AllocationLog{chunk.process, chunk.thread}).first->second;
      log.chunks.emplace_back(tracefile::HeapEventCoder::used_part(chunk.body));
    }
    for (auto& [lane, log] : by_lane) {
      log.stopped_ns = contents_.stop_of(log.process);
      trace_.allocations.threads.push_back(std::move(log));
    }
    trace_.allocations.to_ns = contents_.to_ns;
  }

  static bool is_damaged(const ResidentMemory& resident) {
    const auto is_wrong = [](int64_t value) { return value < 0 || value >= latest_time_ns; };
    return resident.levels.empty() || is_wrong(resident.peak_bytes) ||
           !std::ranges::is_sorted(resident.levels, {}, &MemoryLevel::time_ns) ||
           std::ranges::any_of(resident.levels,
                               [&](MemoryLevel level) { return is_wrong(level.time_ns) || is_wrong(level.bytes); });
  }

  void add_devices(const std::vector<uint32_t>& work_sites) {
    for (DeviceEvent& event : events_) {
      event.site = event.site < work_sites.size() ? work_sites[event.site] : 0;
      if (event.shapes >= trace_.shapes.size()) event.shapes = 0;
    }
    add_device_lanes(trace_, queues_, events_);
    trace_.source.accelerated = std::ranges::count(trace_.sites, Placement::device, &Site::placement) != 0;
    trace_.source.times_only_launches = trace_.source.accelerated && events_.empty();
    for (const auto& [notice, dropped] : dropped_by_notice_) {
      const auto& [message, id] = notice;
      trace_.notices.push_back(stored_warning(
          id, dropped == 0 ? message : fmt::format("{}: {} missing", message, plural(dropped, "event"))));
    }
  }

  static bool is_consistent(const CodeSamples& code) {
    const auto is_time = [](int64_t ns) { return ns >= 0 && ns < latest_time_ns; };
    const auto are_valid = [&](const std::vector<CodeSample>& samples) {
      return std::ranges::is_sorted(samples, {}, &CodeSample::time_ns) &&
             std::ranges::all_of(samples, [&](const CodeSample& sample) {
               return is_time(sample.time_ns) && sample.location < code.locations.size();
             });
    };
    return is_time(code.began_ns) && is_time(code.ended_ns) &&
           std::ranges::all_of(code.threads, [&](const SampledThread& thread) {
             return are_valid(thread.native) && are_valid(thread.python);
           });
  }

  bool is_consistent(const ResolvedModel& model) const {
    return std::ranges::all_of(model.operators, [&](const ResolvedOperator& op) {
      return op.site < trace_.sites.size() &&
             std::ranges::all_of(op.layers, [&](uint32_t layer) { return layer < model.layers.size(); });
    });
  }

  // Runs that start together take their usages in turn.
  void add_recorded_usage() {
    if (usage_count_ == 0) return;
    const auto add_usage = [&](const RunUsage& usage) {
      const int64_t start_ns = contents_.to_ns(usage.start);
      const auto run = std::ranges::partition_point(trace_.runs, [&](const Run& one) {
        return one.start_ns < start_ns || (one.start_ns == start_ns && one.usage);
      });
      if (run != trace_.runs.end() && run->start_ns == start_ns) run->usage = usage;
    };
    for_each_record(contents_, pages_, [&](const tracefile::Record& record) { take<RunUsage>(record, add_usage); });
  }

  // Gives each run the CPU usage of the worker's sample for it.
  void add_sampled_usage() {
    if (trace_.samples.empty()) return;
    const std::vector<const RunSample*> samples = samples_of_runs(trace_);
    for (size_t i = 0; i < samples.size(); ++i) {
      if (const RunSample* sample = samples[i]; sample != nullptr && !trace_.runs[i].usage)
        trace_.runs[i].usage = RunUsage{0, sample->cpu_ns, sample->preemptions, sample->waits, sample->page_faults};
    }
  }

  const tracefile::Contents& contents_;
  PageReleaser pages_;
  size_t record_count_ = 0;
  size_t usage_count_ = 0;  // the records of RunUsage among those
  Trace trace_;
  std::vector<DeviceQueue> queues_;
  std::vector<DeviceEvent> events_;
  std::map<std::pair<std::string, std::string>, int64_t> dropped_by_notice_;  // the key is a message and its id
  FailedRuns failures_;
};

}  // namespace

Result<Trace> import_opscope_trace(Input& input) {
  std::string_view bytes = TRY(input.whole());
  std::string assembled;
  if (flight::is_flight_recording(bytes)) bytes = assembled = TRY(flight::to_trace(bytes));
  PageReleaser pages = input.page_releaser();
  const tracefile::Contents contents = TRY(tracefile::read(bytes, pages));
  return TraceFileImporter(contents, pages).import();
}

Trace import_contents(const tracefile::Contents& contents) { return TraceFileImporter(contents).import(); }

Result<Trace> read_open_spans(const Path& file, int64_t begun_before_ns) {
  const MappedFile mapped = TRY(MappedFile::open(file));
  const std::optional<Snapshot> snapshot = TRY(Snapshot::take(file));
  PageReleaser pages(mapped);
  tracefile::Contents contents = TRY(tracefile::read(snapshot ? snapshot->bytes() : mapped.bytes(), pages));
  contents.allocation_chunks.clear();
  for (const tracefile::SpanChunk& chunk : std::exchange(contents.span_chunks, {})) {
    pages.will_read(std::as_bytes(chunk.spans));
    for (const tracefile::Span& span : chunk.spans) {
      if (span.duration == tracefile::still_open && contents.to_ns(span.start) < begun_before_ns)
        contents.span_chunks.emplace_back(chunk).spans = {&span, 1};
    }
  }
  return TraceFileImporter(contents, pages).import();
}

Result<Trace> decode_records(std::string_view bytes) {
  const RecordList list = TRY(wire::decode<RecordList>(bytes));
  std::string body;
  for (const RecordList::Entry& record : list.records) tracefile::append_record(body, record.type, record.payload);
  const tracefile::Contents contents{.record_chunks = {body}};
  return TraceFileImporter(contents).import();
}

}  // namespace opscope
