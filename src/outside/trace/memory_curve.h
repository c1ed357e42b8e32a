// Memory over time, in a bounded number of points.
#pragma once

#include <utility>
#include <vector>

#include "common/tracefile/memory_records.h"

namespace opscope {

// Time is divided into equal steps, which double as it passes. Each step keeps its highest level, and the last level of
// all is kept too.
class MemoryCurve {
 public:
  void add(MemoryLevel level) {
    if (highest_.empty()) start_ns_ = level.time_ns;
    last_ = level;
    keep(level);
    while (highest_.size() > most_levels) {
      ++step_bits_;
      for (const MemoryLevel earlier : std::exchange(highest_, {})) keep(earlier);
    }
  }

  std::vector<MemoryLevel> levels() const {
    std::vector<MemoryLevel> all = highest_;
    if (!all.empty() && all.back().time_ns < last_.time_ns) all.push_back(last_);
    return all;
  }

 private:
  static constexpr size_t most_levels = 255;

  int64_t step_of(MemoryLevel level) const { return (level.time_ns - start_ns_) >> step_bits_; }
  void keep(MemoryLevel level) {
    if (highest_.empty() || step_of(level) > step_of(highest_.back())) {
      highest_.push_back(level);
    } else if (level.bytes > highest_.back().bytes) {
      highest_.back() = level;
    }
  }

  int64_t start_ns_ = 0;
  int step_bits_ = 0;
  std::vector<MemoryLevel> highest_;
  MemoryLevel last_;
};

}  // namespace opscope
