// Finds the holders whose memory rises from run to run, by comparing the heap at the starts of runs that are alike.
#pragma once

#include "outside/analysis/memory/ledger.h"

namespace opscope {

class GrowthWatch {
 public:
  // `runs` are those of one process, in order.
  GrowthWatch(const Trace& trace, std::span<const Run* const> runs);

  // Call it before each event.
  void advance(int64_t time_ns, const Ledger& ledger);

  // The bytes that each account has gained steadily, over runs() runs. It is empty if the heap did not grow.
  std::vector<int64_t> gains(const Accounts& accounts) const;
  int64_t runs() const { return runs_; }

 private:
  std::vector<int64_t> times_;                // at which the heap is looked at
  std::vector<std::vector<int64_t>> levels_;  // for each of those so far, the bytes in each account
  int64_t runs_ = 0;                          // between the first and the last
};

}  // namespace opscope
