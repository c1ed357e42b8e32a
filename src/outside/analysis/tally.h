// The one pass over a trace's spans: calls and times by site. It is a header so that the pass inlines.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "outside/analysis/breakdown.h"

namespace opscope {

struct Interval {
  int64_t start;
  int64_t end;
};

// Joins intervals that overlap. They must come in the order of their starts.
inline void extend(std::vector<Interval>& joined, Interval next) {
  if (!joined.empty() && next.start < joined.back().end) {
    joined.back().end = std::max(joined.back().end, next.end);
  } else {
    joined.push_back(next);
  }
}

inline int64_t length(const std::vector<Interval>& intervals) {
  int64_t total = 0;
  for (const Interval& interval : intervals) total += interval.end - interval.start;
  return total;
}

// Kept small, since every span touches one.
struct Totals {
  int64_t calls = 0;
  int64_t self_ns = 0;
  int64_t total_ns = 0;
  CallTimes times;
  int64_t calls_counted = 0;  // those already in Tally::calls_by_shapes
  uint32_t shapes = 0;        // of the calls since
  uint32_t first_shapes = 0;
  Level level = Level::op;
};

class Tally {
 public:
  Tally(const Trace& trace, const std::vector<Interval>& runs, bool every_span)
      : runs_(runs), every_span_(every_span), keep_busy_(trace.lanes.size() > 1), totals_(trace.sites.size()) {
    for (size_t site = 0; site < totals_.size(); ++site) totals_[site].level = trace.sites[site].level;
    for (const Lane& lane : trace.lanes) add_lane(lane);
    for (uint32_t site = 0; site < totals_.size(); ++site) count_shapes(site);
  }

  const Totals& of(uint32_t site) const { return totals_[site]; }
  const std::map<std::pair<uint32_t, uint32_t>, int64_t>& calls_by_shapes() const { return calls_by_shapes_; }

  // The time inside the runs when at least one thread was in an operator.
  int64_t busy_ns() {
    if (!keep_busy_) return busy_ns_;
    std::ranges::sort(busy_, {}, &Interval::start);
    std::vector<Interval> joined;
    for (const Interval& interval : busy_) extend(joined, interval);
    return length(joined);
  }

 private:
  struct Enclosing {
    int64_t end;
    uint32_t site;
  };

  void count_shapes(uint32_t site) {
    Totals& totals = totals_[site];
    if (totals.calls > totals.calls_counted)
      calls_by_shapes_[{site, totals.shapes}] += totals.calls - totals.calls_counted;
    totals.calls_counted = totals.calls;
  }

  void add_call(uint32_t site, uint32_t shapes, int64_t duration) {
    Totals& totals = totals_[site];
    if (shapes != totals.shapes) [[unlikely]] {
      count_shapes(site);
      totals.shapes = shapes;
      if (totals.calls == 0) totals.first_shapes = shapes;
    }
    ++totals.calls;
    totals.self_ns = add(totals.self_ns, duration);
    totals.total_ns = add(totals.total_ns, duration);
    totals.times.min_ns = std::min(totals.times.min_ns, duration);
    totals.times.max_ns = std::max(totals.times.max_ns, duration);
    totals.times.sum_of_squares += static_cast<double>(duration) * static_cast<double>(duration);
  }

  void add_lane(const Lane& lane) {
    std::array<std::vector<Enclosing>, level_names.size()> stacks;
    auto run = runs_.begin();
    for (size_t i = 0; i < lane.size(); ++i) {
      const int64_t start = lane.start_ns[i];
      const int64_t duration = lane.duration_ns[i];
      // A span of no length at the very end of a run is still in it.
      while (run != runs_.end() && (run->end < start || (run->end == start && duration > 0))) ++run;
      const bool in_run = run != runs_.end() && run->start <= start;
      if (!in_run && !every_span_) continue;

      const uint32_t site = lane.site[i];
      add_call(site, lane.shapes[i], duration);
      const Level level = totals_[site].level;
      auto& stack = stacks[static_cast<size_t>(level)];
      while (!stack.empty() && stack.back().end <= start) stack.pop_back();
      if (!stack.empty()) {
        totals_[stack.back().site].self_ns = add(totals_[stack.back().site].self_ns, -duration);
      } else if (in_run && level == Level::op) {
        busy_ns_ += duration;
        if (keep_busy_) busy_.push_back({start, start + duration});
      }
      stack.push_back({start + duration, site});
    }
  }

  const std::vector<Interval>& runs_;
  bool every_span_;
  bool keep_busy_;  // one thread's operators never overlap, so their sum will do
  std::vector<Totals> totals_;
  std::map<std::pair<uint32_t, uint32_t>, int64_t> calls_by_shapes_;
  std::vector<Interval> busy_;
  int64_t busy_ns_ = 0;
};

}  // namespace opscope
