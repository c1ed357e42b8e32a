// The stretches of a trace whose spans count.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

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

struct CountedTime {
  std::vector<Interval> runs;  // joined; without runs, the whole trace
  bool every_span = false;     // those outside count too

  bool holds(int64_t time) const {
    const auto run = std::ranges::lower_bound(runs, time, {}, &Interval::end);
    return every_span || (run != runs.end() && run->start <= time);
  }
};

}  // namespace opscope
