#include "outside/trace/sample_places.h"

#include <algorithm>

namespace opscope {
namespace {

// Goes forward through a lane.
class SpanCursor {
 public:
  SpanCursor(const Trace& trace, const Lane& lane) : trace_(&trace), lane_(&lane) {}

  const Lane& lane() const { return *lane_; }

  OpenSpans at(int64_t time) {
    for (; next_ < lane_->size() && lane_->start_ns[next_] <= time; ++next_) {
      if (lane_->end_ns(next_) > time) open_.push_back(next_);
    }
    std::erase_if(open_, [&](size_t span) { return lane_->end_ns(span) <= time; });
    OpenSpans spans{lane_, open_};
    for (const size_t span : open_) {
      const Site& site = trace_->sites[lane_->site[span]];
      if (site.level == Level::op) spans.operator_site = site.id;
      if (site.level == Level::kernel) spans.kernel_site = site.id;
    }
    return spans;
  }

  bool is_past_the_end() const { return next_ == lane_->size() && open_.empty(); }

 private:
  const Trace* trace_;
  const Lane* lane_;
  size_t next_ = 0;
  std::vector<size_t> open_;
};

// The link of the parallel region, or of the task, that the thread began last.
uint32_t latest_link(const Lane& lane, int64_t time) {
  const auto later = std::ranges::upper_bound(lane.linked, time, {}, &LinkedSpan::start_ns);
  return later == lane.linked.begin() ? 0 : later[-1].link;
}

bool has_level(const Trace& trace, const Lane& lane, Level level) {
  return std::ranges::any_of(lane.site, [&](uint32_t site) { return trace.sites[site].level == level; });
}

class ProcessPlacer {
 public:
  ProcessPlacer(const Trace& trace, const std::vector<const Lane*>& lanes, const std::set<uint32_t>& runners)
      : trace_(trace) {
    for (const uint32_t thread : runners) roles_[thread] = ThreadRole::caller;
    const bool has_operators =
        std::ranges::any_of(lanes, [&](const Lane* lane) { return has_level(trace, *lane, Level::op); });
    for (const Lane* lane : lanes) {
      cursors_.emplace(lane->thread, SpanCursor(trace, *lane));
      if (has_level(trace, *lane, has_operators ? Level::op : Level::kernel)) {
        roles_[lane->thread] = ThreadRole::caller;
        waiting_callers_.push_back(lane);
      } else if (has_level(trace, *lane, Level::task)) {
        roles_.try_emplace(lane->thread, ThreadRole::pool);
      }
    }
    std::ranges::sort(waiting_callers_, std::greater(), [](const Lane* lane) { return lane->start_ns[0]; });
  }

  void place(const std::vector<const SampledThread*>& threads, const std::function<void(const PlacedSample&)>& visit) {
    find_pools(threads);
    std::vector<std::tuple<const CodeSample*, const SampledThread*, bool>> ordered;
    for (const SampledThread* thread : threads) {
      for (const CodeSample& sample : thread->native) ordered.emplace_back(&sample, thread, false);
      for (const CodeSample& sample : thread->python) ordered.emplace_back(&sample, thread, true);
    }
    std::ranges::stable_sort(ordered, {}, [](const auto& one) { return std::get<0>(one)->time_ns; });
    for (const auto& [sample, thread, is_python] : ordered) {
      const OpenSpans own = own_spans(cursors_, thread->thread, sample->time_ns);
      PlacedSample placed{*thread, *sample, location_of(*sample), is_python, roles_.at(thread->thread), own,
                          own,     false};
      if (placed.role == ThreadRole::pool) find_caller(placed);
      visit(placed);
    }
  }

 private:
  using Cursors = std::multimap<uint32_t, SpanCursor>;  // by thread, which has a new lane after each exec

  const CodeLocation& location_of(const CodeSample& sample) const { return trace_.code->locations[sample.location]; }

  static OpenSpans own_spans(Cursors& cursors, uint32_t thread, int64_t time) {
    OpenSpans spans;
    for (auto [at, end] = cursors.equal_range(thread); at != end && spans.all.empty(); ++at)
      spans = at->second.at(time);
    return spans;
  }

  // Every thread runs the C library and the kernel, so their samples say nothing about whom it works for.
  static bool is_telling(const CodeLocation& location) {
    return location.file != "[kernel]" && location.file != "[vdso]" && !location.file_name().starts_with("libc.so");
  }

  // A pool that has no spans is known by its code: most of it is in functions that operators run too, or
  // in their libraries where those are stripped.
  void find_pools(const std::vector<const SampledThread*>& threads) {
    const auto code_of = [](const CodeLocation& location) { return std::tie(location.file, location.function); };
    std::set<std::tuple<const std::string&, const std::string&>> code_of_operators;
    Cursors cursors = cursors_;
    for (const SampledThread* thread : threads) {
      for (const CodeSample& sample : thread->native) {
        if (own_spans(cursors, thread->thread, sample.time_ns).has_work())
          code_of_operators.insert(code_of(location_of(sample)));
      }
    }
    for (const SampledThread* thread : threads) {
      int64_t votes = 0;
      for (const CodeSample& sample : thread->native) {
        const CodeLocation& location = location_of(sample);
        if (is_telling(location))
          votes += location.activity == Activity::spinning || code_of_operators.contains(code_of(location)) ? 1 : -1;
      }
      roles_.try_emplace(thread->thread, votes > 0 && thread->python.empty() ? ThreadRole::pool : ThreadRole::other);
    }
  }

  void find_caller(PlacedSample& placed) {
    const int64_t time = placed.sample.time_ns;
    for (; !waiting_callers_.empty() && waiting_callers_.back()->start_ns[0] <= time; waiting_callers_.pop_back())
      callers_.emplace_back(trace_, *waiting_callers_.back());
    std::erase_if(callers_, std::mem_fn(&SpanCursor::is_past_the_end));

    const uint32_t link = placed.own.all.empty() ? 0 : latest_link(*placed.own.lane, time);
    int busy_callers = 0;
    for (SpanCursor& caller : callers_) {
      const OpenSpans spans = caller.at(time);
      if (!spans.has_work() || (link != 0 && link != latest_link(caller.lane(), time))) continue;
      placed.served = spans;
      ++busy_callers;
    }
    placed.is_ambiguous = busy_callers > 1;
    if (busy_callers != 1) placed.served = {};
  }

  const Trace& trace_;
  Cursors cursors_;
  std::map<uint32_t, ThreadRole> roles_;      // by thread
  std::vector<const Lane*> waiting_callers_;  // Those whose first span is still to come, the latest first.
  std::vector<SpanCursor> callers_;
};

}  // namespace

void place_samples(const Trace& trace, const std::function<void(const PlacedSample&)>& visit) {
  struct Process {
    std::vector<const SampledThread*> threads;
    std::vector<const Lane*> lanes;
    std::set<uint32_t> runners;
  };
  std::map<uint32_t, Process> processes;
  for (const SampledThread& thread : trace.code->threads) processes[thread.process].threads.push_back(&thread);
  for (const Lane& lane : trace.lanes) {
    if (!lane.device && lane.size() != 0) processes[lane.process].lanes.push_back(&lane);
  }
  for (const Run& run : trace.runs) processes[run.process].runners.insert(run.thread);
  for (const auto& [id, process] : processes) {
    if (!process.threads.empty()) ProcessPlacer(trace, process.lanes, process.runners).place(process.threads, visit);
  }
}

}  // namespace opscope
