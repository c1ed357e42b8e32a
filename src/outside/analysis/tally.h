// Sums calls and times by site, in a single pass over a trace's spans. It is all in a header so that the loop inlines.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <vector>

#include "outside/analysis/breakdown.h"
#include "outside/analysis/counted_time.h"

namespace opscope {

struct Calls {
  int64_t all = 0;
  int64_t counted_by_callee = 0;  // the calls whose MACs are counted by an operator that they called
};

// The sums of one site. Every span updates one of these, so keep it small.
struct Totals {
  int64_t calls = 0;
  int64_t self_ns = 0;
  int64_t total_ns = 0;
  CallTimes times;
  // A site's shapes rarely change, so calls are added to Tally::calls_by_shapes in batches, at each change.
  int64_t calls_counted = 0;  // the calls that were already added
  uint32_t shapes = 0;        // the shapes of all later calls
  uint32_t first_shapes = 0;
  Level level = Level::op;
  bool nests_macs = false;  // caches Dialect::nests_macs for the site's type
};

class Tally {
 public:
  Tally(const Trace& trace, const CountedTime& counted)
      : counted_(counted),
        every_span_(counted.every_span()),
        keeps_intervals_(trace.lanes.size() > 1),
        totals_(trace.sites.size()),
        recent_(std::bit_ceil(std::min(2 * trace.sites.size() * trace.shapes.size(), most_recent))) {
    for (const Site& site : trace.sites) {
      totals_[site.id].level = site.level;
      totals_[site.id].nests_macs = dialect_of(site).nests_macs(site.type);
    }
    for (const Lane& lane : trace.lanes) lane.device ? add_queue(trace, lane) : add_lane(lane);
    for (uint32_t site = 0; site < totals_.size(); ++site) count_shapes(site);
    for (Recent& slot : recent_) flush(slot);
    if (counted.leaves_out_runs()) return;  // Summaries are sums over all runs.
    for (const Summary& summary : trace.summaries) add_summary(summary);
  }

  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;

  const Totals& of(uint32_t site) const { return totals_[site]; }
  // The key is the id of a site and the id of its shapes.
  const std::map<std::pair<uint32_t, uint32_t>, Calls>& calls_by_shapes() const { return calls_by_shapes_; }

  // Calls `visit(shapes, calls)` with the id of each set of shapes that the site was called with.
  void for_each_shapes(uint32_t site, auto visit) const {
    for (auto at = calls_by_shapes_.lower_bound({site, 0}); at != calls_by_shapes_.end() && at->first.first == site;
         ++at)
      visit(at->first.second, at->second);
  }

  // The time of the operators that ran outside the counted runs. It is 0 if only some of the runs were selected.
  int64_t uncounted_ns() const { return uncounted_ns_; }

  // The time inside the counted runs during which the run's thread, or one of its helper threads, was in an operator.
  int64_t busy_ns() {
    if (!keeps_intervals_) return busy_ns_;
    for (auto& [owner, intervals] : busy_) intervals = joined(std::move(intervals));
    int64_t total = 0;
    for (const CountedTime::Owner runner : counted_.runners()) {
      std::vector<Interval> all = busy_[runner];
      const std::vector<Interval>& helpers = busy_[{runner.process, 0}];
      for (const Interval run : runner.thread != 0 ? counted_.runs_of(runner) : RunIntervals()) {
        auto help = std::ranges::upper_bound(helpers, run.start, {}, &Interval::end);
        for (; help != helpers.end() && help->start < run.end; ++help)
          all.push_back({std::max(help->start, run.start), std::min(help->end, run.end)});
      }
      total = add(total, length(joined(std::move(all))));
    }
    return total;
  }

 private:
  static constexpr size_t most_recent = size_t{1} << 18;

  struct Recent {
    std::pair<uint32_t, uint32_t> key;
    Calls calls;  // those that have not been added to the map yet
  };

  void flush(Recent& slot) {
    if (slot.calls.all == 0 && slot.calls.counted_by_callee == 0) return;
    Calls& calls = calls_by_shapes_[slot.key];
    calls.all += slot.calls.all;
    calls.counted_by_callee += slot.calls.counted_by_callee;
    slot.calls = {};
  }

  // When the runs' shapes differ, searching the map would take most of a report's time, so a cache stands before it.
  // Neighbouring sites get neighbouring slots, because they are called in that order.
  Recent& slot_of(uint32_t site, uint32_t shapes) {
    return recent_[(size_t{shapes} * 0x9e3779b1 + site) & (recent_.size() - 1)];
  }

  Calls& calls_of(uint32_t site, uint32_t shapes) {
    Recent& slot = slot_of(site, shapes);
    if (slot.key != std::pair(site, shapes)) {
      flush(slot);
      slot.key = {site, shapes};
    }
    return slot.calls;
  }

  struct Enclosing {
    int64_t end;
    uint32_t site;
    uint32_t shapes;
    bool has_macs;  // true until a nested call takes over the count
  };

  // When multiplying calls nest, only the innermost may count the MACs. This marks the nearest enclosing multiplying
  // call so that its MACs are not counted too.
  void take_macs_from(std::vector<Enclosing>& stack) {
    const auto outer = std::find_if(stack.rbegin(), stack.rend(),
                                    [&](const Enclosing& call) { return totals_[call.site].nests_macs; });
    if (outer != stack.rend() && std::exchange(outer->has_macs, false))
      ++calls_of(outer->site, outer->shapes).counted_by_callee;
  }

  void count_shapes(uint32_t site) {
    Totals& totals = totals_[site];
    if (totals.calls > totals.calls_counted) calls_of(site, totals.shapes).all += totals.calls - totals.calls_counted;
    totals.calls_counted = totals.calls;
  }

  void add_call(uint32_t site, uint32_t shapes, int64_t duration) {
    Totals& totals = totals_[site];
    if (shapes != totals.shapes) [[unlikely]] {
      count_shapes(site);
      totals.shapes = shapes;
      __builtin_prefetch(&slot_of(site, shapes));  // The next change of shapes needs it.
      if (totals.calls == 0) totals.first_shapes = shapes;
    }
    ++totals.calls;
    totals.self_ns = add(totals.self_ns, duration);
    totals.total_ns = add(totals.total_ns, duration);
    totals.times.min_ns = std::min(totals.times.min_ns, duration);
    totals.times.max_ns = std::max(totals.times.max_ns, duration);
    totals.times.sum_of_squares += static_cast<double>(duration) * static_cast<double>(duration);
  }

  void add_summary(const Summary& summary) {
    const auto whole = [](double ns) -> int64_t { return std::llround(std::clamp(ns, -0x1p61, 0x1p61)); };
    Totals& totals = totals_[summary.site];
    if (totals.calls == 0) totals.first_shapes = summary.shapes;
    totals.calls = add(totals.calls, summary.calls);
    totals.total_ns = add(totals.total_ns, whole(summary.total_ns));
    totals.self_ns = std::max<int64_t>(add(totals.self_ns, whole(summary.self_ns)), 0);
    if (summary.calls > 0)
      calls_by_shapes_[{summary.site, summary.shapes}].all =
          add(calls_by_shapes_[{summary.site, summary.shapes}].all, summary.calls);
    if (summary.min_ns)
      merge_members(totals.times, {whole(*summary.min_ns), whole(summary.max_ns), summary.sum_of_squares});
  }

  void add_queue(const Trace& trace, const Lane& queue) {
    for (size_t i = 0; i < queue.size(); ++i) {
      if (counted_.holds_work(trace, queue, i)) add_call(queue.site[i], queue.shapes[i], queue.duration_ns[i]);
    }
  }

  void add_lane(const Lane& lane) {
    std::array<std::vector<Enclosing>, level_names.size()> stacks;
    const RunIntervals& runs = counted_.runs_of(counted_.owner_of(lane));
    std::vector<Interval>& busy = busy_[counted_.owner_of(lane)];
    auto next_run = runs.begin();
    Interval run{INT64_MIN, INT64_MIN};  // the times of `next_run`, once a span has looked for it
    int64_t uncounted_until = 0;
    for (size_t i = 0; i < lane.size(); ++i) {
      const int64_t start = lane.start_ns[i];
      const int64_t duration = lane.duration_ns[i];
      // A span of zero length at the very end of a run still belongs to that run.
      if (const int64_t least_end = start + (duration > 0 ? 1 : 0); run.end < least_end) {
        next_run = first_ending_from(runs, next_run, least_end);
        run = next_run != runs.end() ? *next_run : Interval{INT64_MAX, INT64_MAX};
      }
      const bool in_run = run.start <= start;
      const uint32_t site = lane.site[i];
      if (!in_run && !every_span_) {
        if (counted_.leaves_out_runs()) {
          i = std::max(i + 1, first_span_from(lane, run.start)) - 1;
          continue;
        }
        if (totals_[site].level == Level::op && start >= uncounted_until) {
          uncounted_ns_ = add(uncounted_ns_, duration);
          uncounted_until = start + duration;
        }
        continue;
      }

      add_call(site, lane.shapes[i], duration);
      const Level level = totals_[site].level;
      auto& stack = stacks[static_cast<size_t>(level)];
      while (!stack.empty() && stack.back().end <= start) stack.pop_back();
      if (!stack.empty()) {
        // A range that another thread ends may outlast its parent, so subtract only the part inside the parent.
        Totals& outer = totals_[stack.back().site];
        outer.self_ns = add(outer.self_ns, -std::min(duration, stack.back().end - start));
        if (totals_[site].nests_macs) take_macs_from(stack);
      } else if (in_run && level == Level::op) {
        busy_ns_ += duration;
        if (keeps_intervals_) busy.push_back({start, start + duration});
      }
      stack.push_back({start + duration, site, lane.shapes[i], true});
    }
  }

  const CountedTime& counted_;
  bool every_span_;
  bool keeps_intervals_;  // false for a single thread, whose outermost operators never overlap and can simply be summed
  std::vector<Totals> totals_;
  std::vector<Recent> recent_;
  std::map<std::pair<uint32_t, uint32_t>, Calls> calls_by_shapes_;
  std::map<CountedTime::Owner, std::vector<Interval>> busy_;
  int64_t busy_ns_ = 0;
  int64_t uncounted_ns_ = 0;
};

}  // namespace opscope
