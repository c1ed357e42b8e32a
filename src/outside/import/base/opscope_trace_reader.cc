// Reads opscope's own trace files into a Trace.
#include <algorithm>
#include <map>
#include <set>

#include "common/base/saturating.h"
#include "common/base/units.h"
#include "common/tracefile/reader.h"
#include "common/tracefile/same_sites.h"
#include "common/tracefile/spool_reader.h"
#include "outside/import/base/device_events.h"
#include "outside/import/base/guesses.h"
#include "outside/import/base/opscope_trace.h"
#include "outside/import/base/stored_records.h"
#include "outside/live/flight_reader.h"
#include "outside/live/snapshot.h"
#include "outside/trace/run_samples.h"

namespace opscope {
namespace {

// An endless loop writes spans until the trace is full. About this many of them are read, on each thread.
constexpr size_t most_spans_in_endless_call = 1'000'000;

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

    for (CallCounts& call : trace_.counts) call.time = static_cast<uint64_t>(contents_.to_ns(call.time));
    trace_.source.invalid += static_cast<int64_t>(std::erase_if(trace_.counts, [&](const CallCounts& call) {
      return call.site >= trace_.sites.size() || call.counts.size() != trace_.counters.names.size();
    }));

    guess_missing_dialects(trace_);
    merged_site_ = merge_same_sites(trace_.sites);
    for (const Site& site : trace_.sites)
      work_site_.push_back(site.role == Role::work && site.id != 0 ? merged_site_[site.id] : 0);
    if (contents_.stopped != 0) stopped_ns_ = std::min(contents_.to_ns(contents_.stopped), stopped_ns_);
    add_lanes();
    if (left_out_ > 0) {
      trace_.source.dropped += left_out_;
      trace_.source.dropped_with_notice += left_out_;
      trace_.notices.push_back(
          Warning{"spans-left-out",
                  fmt::format("a call that never ended made too many spans, so its last {} are left out", left_out_)});
    }
    // An unprofiled run leaves no open spans.
    if (trace_.measurement && trace_.source.open.empty()) trace_.source.open = trace_.measurement->unfinished_operators;
    add_losses();
    add_devices();
    if (trace_.lifetime) {
      for (Run& run : trace_.runs) run.is_before_window = run.start_ns < trace_.lifetime->window_began_ns;
    }
    if (trace_.recording && trace_.recording->delay_ns == 0 && !trace_.lifetime && contents_.resumed == 0)
      mark_first_runs();
    sort_runs(trace_);
    add_recorded_usage();
    add_sampled_usage();
    return std::move(trace_);
  }

 private:
  struct FirstRun {
    size_t index;
    size_t runs = 0;
  };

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

  // The time after which spans of this process may be missing.
  int64_t stop_of(uint32_t process) const {
    const auto loss = std::ranges::find(contents_.lost, process, &tracefile::Loss::process);
    return loss == contents_.lost.end() ? stopped_ns_ : std::min(stopped_ns_, contents_.to_ns(loss->time));
  }

  void add_devices() {
    for (DeviceEvent& event : events_) {
      event.site = event.site < work_site_.size() ? work_site_[event.site] : 0;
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

  bool is_consistent(const ResolvedModel& model) const {
    return std::ranges::all_of(model.operators, [&](const ResolvedOperator& op) {
      return op.site < trace_.sites.size() &&
             std::ranges::all_of(op.layers, [&](uint32_t layer) { return layer < model.layers.size(); });
    });
  }

  void add_lanes() {
    std::vector<const tracefile::SpanChunk*> chunks;
    for (const auto& chunk : contents_.span_chunks) chunks.push_back(&chunk);
    std::ranges::stable_sort(chunks, {}, &tracefile::SpanChunk::lane);
    for (auto first = chunks.begin(); first != chunks.end();) {
      const auto last = std::find_if(first, chunks.end(), [&](auto* chunk) { return chunk->lane != (*first)->lane; });
      add_lane({first, last});
      first = last;
    }
  }

  void add_lane(std::span<const tracefile::SpanChunk* const> chunks) {
    Lane& lane = trace_.lanes.emplace_back(Lane{chunks[0]->process, chunks[0]->thread});
    size_t spans = 0;
    for (const auto* chunk : chunks) spans += chunk->spans.size();
    lane.reserve(spans);
    run_end_ns_ = 0;
    endless_from_.reset();
    for (const auto* chunk : chunks) {
      pages_.will_read(std::as_bytes(chunk->spans));
      is_left_out(*chunk, lane) ? skip_spans(*chunk, lane) : add_spans(*chunk, lane);
    }
    if (!open_operators_.empty()) trace_.source.running_operators = std::exchange(open_operators_, {});
  }

  void add_spans(const tracefile::SpanChunk& chunk, Lane& lane) {
    const tracefile::TickConverter to_ns = chunk.in_nanoseconds ? tracefile::TickConverter() : contents_.to_ns;
    const int64_t latest_ns = chunk.in_nanoseconds ? latest_time_ns : stop_of(chunk.process);
    const size_t shapes = trace_.shapes.size();
    for (const tracefile::Span& shared : chunk.spans) {
      const tracefile::Span span = shared;  // copied, because a running process may still write to it
      if (span.start < contents_.resumed && span.duration != tracefile::still_open) [[unlikely]]
        continue;
      // Convert the end and not the duration, so that spans that are adjacent in ticks stay adjacent.
      const int64_t start = to_ns(span.start);
      const int64_t end = to_ns(span.start + span.duration);
      const bool timed = span.duration != tracefile::still_open && start >= 0 && start <= end && end < latest_time_ns;
      const uint32_t site = span.site < work_site_.size() ? work_site_[span.site] : 0;
      if (timed && site != 0 && end <= latest_ns) [[likely]] {
        lane.add(start, end - start, site, span.shapes < shapes ? span.shapes : 0);
        if (span.link != 0) lane.linked.push_back({start, end - start, site, span.link, span.threads});
      } else if (timed && end > latest_ns) {
        // The span ended after recording stopped, so its children are missing and it is left out. That is a loss only
        // if recording stopped because the trace was full, and not because --duration had passed.
        if (contents_.dropped != 0) ++trace_.source.dropped;
      } else if (span.duration == tracefile::still_open && start > latest_ns) {
        continue;  // It began after recording had stopped.
      } else if (span.site >= trace_.sites.size() || trace_.sites[span.site].id == 0 ||
                 (!timed && span.duration != tracefile::still_open)) {
        ++trace_.source.invalid;
      } else if (timed) {
        add_run(span, {start, end}, lane);
      } else {
        add_open(trace_.sites[span.site], lane);
      }
    }
  }

  // A run that ends shows that the thread was not stuck: the earlier span merely lost its end.
  bool is_left_out(const tracefile::SpanChunk& chunk, const Lane& lane) const {
    if (!endless_from_ || lane.size() - *endless_from_ < most_spans_in_endless_call) return false;
    return std::ranges::none_of(chunk.spans, [&](const tracefile::Span& span) {
      return span.site < trace_.sites.size() && trace_.sites[span.site].role != Role::work;
    });
  }

  void skip_spans(const tracefile::SpanChunk& chunk, const Lane& lane) {
    for (const tracefile::Span& shared : chunk.spans) {
      const tracefile::Span span = shared;
      if (span.duration == tracefile::still_open && span.site < trace_.sites.size()) {
        add_open(trace_.sites[span.site], lane);
      } else {
        ++left_out_;
      }
    }
  }

  // In a recording, a run that is nested in another run on the same thread becomes an ordinary scope. So does a run
  // that failed.
  void add_run(const tracefile::Span& span, Run run, Lane& lane) {
    run.site = merged_site_[span.site];
    endless_from_.reset();
    if (trace_.recording && run.end_ns <= run_end_ns_)
      return lane.add(run.start_ns, run.end_ns - run.start_ns, run.site, 0);
    run_end_ns_ = run.end_ns;
    if (failures_.contains({lane.thread, span.start})) {
      ++trace_.failed_runs;
      trace_.failed_ns = add(trace_.failed_ns, run.end_ns - run.start_ns);
      return lane.add(run.start_ns, run.end_ns - run.start_ns, run.site, 0);
    }
    run.warm_up = trace_.sites[run.site].role == Role::warm_up;
    run.process = lane.process;
    run.thread = lane.thread;
    FirstRun& first = first_runs_.try_emplace({lane.process, run.site}, FirstRun{trace_.runs.size()}).first->second;
    if (first.runs++ > 0 && run.start_ns < trace_.runs[first.index].start_ns) first.index = trace_.runs.size();
    trace_.runs.push_back(std::move(run));
  }

  // Records a span that never ended. Source::running names one such span, preferably an operator, then a kernel, then a
  // scope.
  void add_open(const Site& site, const Lane& lane) {
    trace_.source.open.push_back(site.name);
    // An operator that passes its call on to another overload of itself is still one call.
    const bool is_same_call = !open_operators_.empty() && last_open_site_ == site.id;
    if (site.level == Level::op && !is_same_call) open_operators_.push_back(site.name);
    last_open_site_ = site.id;
    if (!endless_from_ && may_be_endless(site)) endless_from_ = lane.size();
    const int priority = site.level == Level::op ? 3 : (site.level == Level::kernel ? 2 : site.level == Level::scope);
    if (priority == 0 || priority < running_priority_) return;
    running_priority_ = priority;
    trace_.source.running = site.name;
  }

  // A recorded program may mark all of its work as one run, and --duration may end the recording in any call.
  bool may_be_endless(const Site& open) const {
    if (!trace_.recording) return open.role != Role::work;
    return open.level == Level::op && (trace_.recording->exit_status || !contents_.complete);
  }

  // A model's first run in a process is its warm-up, unless it is the only one.
  void mark_first_runs() {
    for (const auto& [model, first] : first_runs_) trace_.runs[first.index].warm_up = first.runs > 1;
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
  std::vector<uint32_t> merged_site_;  // by site: the first site that is equal to it
  // The same as merged_site_, but 0 for sites that mark runs. The loop over spans reads only this small table.
  std::vector<uint32_t> work_site_;
  int64_t stopped_ns_ = latest_time_ns;
  std::set<std::pair<uint32_t, uint64_t>> failures_;              // the thread and the start of each failed run
  std::map<std::pair<uint32_t, uint32_t>, FirstRun> first_runs_;  // by process and site
  int64_t run_end_ns_ = 0;                                        // the end of the current lane's latest run
  int running_priority_ = 0;
  std::vector<std::string> open_operators_;  // on the current lane
  std::optional<size_t> endless_from_;       // the size of the current lane when a call that never ended began
  int64_t left_out_ = 0;
  uint32_t last_open_site_ = 0;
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
