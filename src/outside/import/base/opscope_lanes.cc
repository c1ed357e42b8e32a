#include "outside/import/base/opscope_lanes.h"

#include <algorithm>
#include <map>

#include "common/base/saturating.h"
#include "common/tracefile/same_sites.h"

namespace opscope {
namespace {

// An endless loop writes spans until the trace is full. About this many of them are read, on each thread.
constexpr size_t most_spans_in_endless_call = 1'000'000;

class LaneReader {
 public:
  LaneReader(Trace& trace, const tracefile::Contents& contents, PageReleaser& pages, const FailedRuns& failures)
      : trace_(trace), contents_(contents), pages_(pages), failures_(failures) {}

  std::vector<uint32_t> read() && {
    merged_site_ = merge_same_sites(trace_.sites);
    for (const Site& site : trace_.sites)
      work_site_.push_back(site.role == Role::work && site.id != 0 ? merged_site_[site.id] : 0);
    add_lanes();
    if (left_out_ > 0) {
      trace_.source.dropped += left_out_;
      trace_.source.dropped_with_notice += left_out_;
      trace_.notices.push_back(
          Warning{"spans-left-out",
                  fmt::format("a call that never ended made too many spans, so its last {} are left out", left_out_)});
    }
    if (trace_.lifetime) {
      for (Run& run : trace_.runs) run.is_before_window = run.start_ns < trace_.lifetime->window_began_ns;
    }
    if (trace_.recording && trace_.recording->delay_ns == 0 && !trace_.lifetime && contents_.resumed == 0)
      mark_first_runs();
    return std::move(work_site_);
  }

 private:
  struct FirstRun {
    size_t index;
    size_t runs = 0;
  };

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
    const int64_t latest_ns =
        chunk.in_nanoseconds ? latest_time_ns : std::min(contents_.stop_of(chunk.process), latest_time_ns);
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

  Trace& trace_;
  const tracefile::Contents& contents_;
  PageReleaser& pages_;
  const FailedRuns& failures_;
  std::vector<uint32_t> merged_site_;  // by site: the first site that is equal to it
  // The same as merged_site_, but 0 for sites that mark runs. The loop over spans reads only this small table.
  std::vector<uint32_t> work_site_;
  std::map<std::pair<uint32_t, uint32_t>, FirstRun> first_runs_;  // by process and site
  int64_t run_end_ns_ = 0;                                        // the end of the current lane's latest run
  int running_priority_ = 0;
  std::vector<std::string> open_operators_;  // on the current lane
  std::optional<size_t> endless_from_;       // the size of the current lane when a call that never ended began
  int64_t left_out_ = 0;
  uint32_t last_open_site_ = 0;
};

}  // namespace

std::vector<uint32_t> read_lanes(Trace& trace, const tracefile::Contents& contents, PageReleaser& pages,
                                 const FailedRuns& failures) {
  return LaneReader(trace, contents, pages, failures).read();
}

}  // namespace opscope
