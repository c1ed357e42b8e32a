#include "outside/trace/open_spans.h"

#include <algorithm>

namespace opscope {
namespace {

// The link of the parallel region, or of the task, that the thread began last.
uint32_t latest_link(const Lane& lane, int64_t time) {
  const auto later = std::ranges::upper_bound(lane.linked, time, {}, &LinkedSpan::start_ns);
  return later == lane.linked.begin() ? 0 : later[-1].link;
}

bool has_level(const Trace& trace, const Lane& lane, Level level) {
  return std::ranges::any_of(lane.site, [&](uint32_t site) { return trace.sites[site].level == level; });
}

}  // namespace

OpenSpans SpanCursor::at(int64_t time) {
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

std::map<uint32_t, ProcessSpans> ProcessSpans::of_all(const Trace& trace) {
  std::map<uint32_t, ProcessSpans> processes;
  for (const Run& run : trace.runs) processes[run.process].roles_[run.thread] = ThreadRole::caller;
  std::map<uint32_t, std::vector<const Lane*>> lanes;
  for (const Lane& lane : trace.lanes) {
    if (!lane.device && lane.size() != 0) lanes[lane.process].push_back(&lane);
  }
  for (const auto& [process, own_lanes] : lanes) processes[process].add_lanes(trace, own_lanes);
  return processes;
}

void ProcessSpans::add_lanes(const Trace& trace, const std::vector<const Lane*>& lanes) {
  const bool has_operators =
      std::ranges::any_of(lanes, [&](const Lane* lane) { return has_level(trace, *lane, Level::op); });
  for (const Lane* lane : lanes) {
    cursors_.emplace(lane->thread, SpanCursor(trace, *lane));
    if (has_level(trace, *lane, has_operators ? Level::op : Level::kernel)) {
      roles_[lane->thread] = ThreadRole::caller;
      waiting_callers_.emplace_back(trace, *lane);
    } else if (has_level(trace, *lane, Level::task)) {
      roles_.try_emplace(lane->thread, ThreadRole::pool);
    }
  }
  std::ranges::sort(waiting_callers_, std::greater(), [](const SpanCursor& one) { return one.lane().start_ns[0]; });
}

std::optional<ThreadRole> ProcessSpans::role_of(uint32_t thread) const {
  const auto found = roles_.find(thread);
  return found == roles_.end() ? std::nullopt : std::optional(found->second);
}

OpenSpans ProcessSpans::own(uint32_t thread, int64_t time) {
  OpenSpans spans;
  for (auto [at, end] = cursors_.equal_range(thread); at != end && spans.all.empty(); ++at) spans = at->second.at(time);
  return spans;
}

std::optional<OpenSpans> ProcessSpans::served(const OpenSpans& own, int64_t time) {
  for (; !waiting_callers_.empty() && waiting_callers_.back().lane().start_ns[0] <= time; waiting_callers_.pop_back())
    callers_.push_back(waiting_callers_.back());
  std::erase_if(callers_, std::mem_fn(&SpanCursor::is_past_the_end));

  const uint32_t link = own.all.empty() ? 0 : latest_link(*own.lane, time);
  OpenSpans found;
  for (SpanCursor& caller : callers_) {
    const OpenSpans spans = caller.at(time);
    if (!spans.has_work() || (link != 0 && link != latest_link(caller.lane(), time))) continue;
    if (found.has_work()) return std::nullopt;
    found = spans;
  }
  return found;
}

}  // namespace opscope
