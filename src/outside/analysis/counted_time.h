// The intervals of a trace in which spans are counted. They are usually its runs, without the warm-up.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <ranges>
#include <span>
#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

struct Interval {
  int64_t start;
  int64_t end;
};

// Appends `next`, or joins it to the last interval if they overlap. Intervals must be added in order of start time.
inline void extend(std::vector<Interval>& joined, Interval next) {
  if (!joined.empty() && next.start < joined.back().end) {
    joined.back().end = std::max(joined.back().end, next.end);
  } else {
    joined.push_back(next);
  }
}

// Sorts the intervals, and joins those that overlap.
std::vector<Interval> joined(std::vector<Interval> intervals);

inline int64_t length(const std::ranges::range auto& intervals) {
  int64_t total = 0;
  for (const Interval& interval : intervals) total += interval.end - interval.start;
  return total;
}

// The intervals must be sorted, and must not overlap. Their ends count as inside, because a timer may be coarse.
inline bool is_in_any(const std::ranges::range auto& intervals, int64_t time) {
  const auto found = std::ranges::lower_bound(intervals, time, {}, &Interval::end);
  return found != intervals.end() && (*found).start <= time;
}

// The index of the lane's first span that starts at `time` or later.
inline size_t first_span_from(const Lane& lane, int64_t time) {
  return static_cast<size_t>(std::ranges::lower_bound(lane.start_ns, time) - lane.start_ns.begin());
}

// Runs that overlap, or one that overlaps none. It holds their indices, which take half the memory of an Interval.
struct JoinedRuns {
  uint32_t first_to_start;
  uint32_t last_to_end;
};

struct IntervalOfRuns {
  const Run* runs = nullptr;

  Interval operator()(JoinedRuns joined) const {
    return {runs[joined.first_to_start].start_ns, runs[joined.last_to_end].end_ns};
  }
};

// The times of some runs, as Intervals that are sorted and do not overlap.
using RunIntervals = std::ranges::transform_view<std::span<const JoinedRuns>, IntervalOfRuns>;

// The first of the intervals, not before `from`, that ends at `time` or later. The search is quick if it is near.
inline auto first_ending_from(const RunIntervals& runs, std::ranges::iterator_t<const RunIntervals> from,
                              int64_t time) {
  for (int near = 0; near < 2; ++near, ++from) {
    if (from == runs.end() || (*from).end >= time) return from;
  }
  return std::ranges::partition_point(from, runs.end(), [&](Interval run) { return run.end < time; });
}

// A thread's spans are counted during that thread's runs. A thread without runs is taken to be a helper, and its spans
// are counted during any run of its process.
class CountedTime {
 public:
  // The thread or process that a list of runs belongs to.
  struct Owner {
    uint32_t process = 0;  // 0 for the whole trace
    uint32_t thread = 0;   // 0 for the whole process

    auto operator<=>(const Owner&) const = default;
  };

  // A trace without runs is treated as one long run.
  CountedTime(const Trace& trace, Counting counting);
  CountedTime(const CountedTime&) = delete;
  CountedTime& operator=(const CountedTime&) = delete;

  bool every_span() const { return every_span_; }            // whether spans outside the runs are counted too
  bool leaves_out_runs() const { return leaves_out_runs_; }  // whether only one workload or one run is counted
  static Owner owner_of_run(const Run& run) { return run.thread == 0 ? Owner() : Owner{run.process, run.thread}; }
  Owner owner_of(const Lane& lane) const;
  const RunIntervals& runs_of(Owner owner) const { return owned_.at(owner).intervals; }
  bool holds(Owner owner, int64_t time) const;
  // The same for the owner of the lane with this index. It is quick if the times come in order.
  bool holds_on_lane(const Trace& trace, size_t lane, int64_t time) const;
  // A span on a device is counted if the call that launched it is counted, no matter when the device ran it.
  // If that call is unknown, the span's own start decides.
  bool holds_work(const Trace& trace, const Lane& queue, size_t span) const;

  // The owner of the whole trace, followed by each thread that has runs.
  const std::vector<Owner>& runners() const { return runners_; }

 private:
  struct Owned {
    size_t runs = 0;  // the counted ones
    std::vector<JoinedRuns> joined;
    RunIntervals intervals;  // a view of `joined`, or of that of the only thread of a process that has counted runs
  };

  // A stretch of a lane's time that is all counted, or all not.
  struct Stretch {
    Interval time{0, -1};
    bool is_counted = false;
  };

  void join_runs(std::span<const Run> runs, Counting counting);

  bool leaves_out_runs_;
  bool every_span_;
  Run whole_trace_;  // the only run of a trace that marks none
  std::map<Owner, Owned> owned_;
  std::vector<Owner> runners_;
  // By lane, the stretch of the last time that was looked up. The next one mostly lies in it too.
  mutable std::vector<Stretch> last_stretches_;
};

}  // namespace opscope
