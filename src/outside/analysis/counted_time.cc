#include "outside/analysis/counted_time.h"

#include "common/base/nearly_sorted.h"

namespace opscope {
namespace {

Run extent(const Trace& trace) {
  Run all{INT64_MAX, 0};
  for (const Lane& lane : trace.lanes) {
    all.start_ns = std::min(all.start_ns, lane.start_ns[0]);
    for (size_t i = 0; i < lane.size(); ++i) all.end_ns = std::max(all.end_ns, lane.end_ns(i));
  }
  return all;
}

void join_run(std::vector<JoinedRuns>& joined, std::span<const Run> runs, uint32_t next) {
  if (joined.empty() || runs[next].start_ns >= runs[joined.back().last_to_end].end_ns) {
    joined.push_back({next, next});
  } else if (runs[next].end_ns > runs[joined.back().last_to_end].end_ns) {
    joined.back().last_to_end = next;
  }
}

}  // namespace

CountedTime::CountedTime(const Trace& trace, Counting counting)
    : leaves_out_runs_(std::ranges::any_of(trace.runs, [&](const Run& run) { return run.is_left_out(counting); })),
      every_span_((counting.spans == Counting::all_spans && !leaves_out_runs_) || trace.runs.empty()) {
  owned_.try_emplace({});
  runners_ = {{}};
  if (trace.runs.empty() && !trace.lanes.empty()) {
    whole_trace_ = extent(trace);
    join_runs({&whole_trace_, 1}, Counting::all_runs);
  } else {
    join_runs(trace.runs, counting);
  }
}

void CountedTime::join_runs(std::span<const Run> runs, Counting counting) {
  for (const Run& run : runs) {
    const auto [thread, is_new] = owned_.try_emplace(owner_of_run(run));
    if (is_new) runners_.push_back(thread->first);
    if (!run.counts(counting)) continue;
    ++thread->second.runs;
    if (run.thread != 0) ++owned_[{run.process, 0}].runs;
  }
  for (uint32_t index = 0; index < runs.size(); ++index) {
    const Run& run = runs[index];
    if (!run.counts(counting)) continue;
    const auto add_to = [&](Owned& owned) {
      owned.joined.reserve(owned.runs);
      join_run(owned.joined, runs, index);
      owned.intervals = RunIntervals(owned.joined, {runs.data()});
    };
    Owned& thread = owned_[owner_of_run(run)];
    add_to(thread);
    if (run.thread == 0) continue;
    if (Owned& process = owned_[{run.process, 0}]; process.runs == thread.runs) {
      process.intervals = thread.intervals;
    } else {
      add_to(process);
    }
  }
}

CountedTime::Owner CountedTime::owner_of(const Lane& lane) const {
  for (const Owner owner : {Owner{lane.process, lane.thread}, Owner{lane.process, 0}}) {
    if (owned_.contains(owner)) return owner;
  }
  return {};
}

std::vector<Interval> joined(std::vector<Interval> intervals) {
  sort_nearly_sorted(intervals, &Interval::start);
  std::vector<Interval> result;
  for (const Interval& interval : intervals) extend(result, interval);
  return result;
}

bool CountedTime::holds_work(const Trace& trace, const Lane& queue, size_t span) const {
  if (every_span_) return true;
  const Launch& launch = queue.launches[span];
  if (launch.predates_trace) return false;
  if (launch.called_ns == unknown_time) return holds(owner_of(queue), queue.start_ns[span]);
  return holds_on_lane(trace, launch.lane, launch.called_ns);
}

bool CountedTime::holds_on_lane(const Trace& trace, size_t lane, int64_t time) const {
  if (every_span_) return true;
  if (last_stretches_.empty()) last_stretches_.resize(trace.lanes.size());
  Stretch& last = last_stretches_[lane];
  if (time >= last.time.start && time <= last.time.end) return last.is_counted;
  const RunIntervals& runs = runs_of(owner_of(trace.lanes[lane]));
  const auto next = std::ranges::lower_bound(runs, time, {}, &Interval::end);
  if (next != runs.end() && (*next).start <= time) {
    last = {*next, true};
  } else {
    last = {{next == runs.begin() ? INT64_MIN : next[-1].end + 1, next == runs.end() ? INT64_MAX : (*next).start - 1}};
  }
  return last.is_counted;
}

bool CountedTime::holds(Owner owner, int64_t time) const { return every_span_ || is_in_any(runs_of(owner), time); }

}  // namespace opscope
