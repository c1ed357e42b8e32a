// `opscope top` as a function. It says what each model of a running program did in each interval.
#pragma once

#include <functional>

#include "common/base/files.h"
#include "outside/analysis/latency.h"

namespace opscope {

struct TopOptions {
  std::optional<int> process;
  Path trace;  // a trace that `record` is writing, if there is no process
  int64_t interval_ns = 1'000'000'000;
  std::optional<int64_t> duration_ns;
};

// A block, or an operator if its model has no blocks to speak of.
struct HotSpot {
  std::string name;
  double share = 0;  // of its model's time
};

struct ModelActivity {
  std::string name;
  double runs_per_second = 0;
  std::optional<Latency> latency;  // absent if no run ended
  std::vector<HotSpot> hottest;    // the most time first
};

struct TopFrame {
  std::vector<std::string> command;
  int64_t elapsed_ns = 0;             // since watching began
  std::vector<ModelActivity> models;  // Those that ran in an earlier interval stay in the list.
  Warnings warnings;
};

// Calls `show` after each interval, and `goes_on` more often. It ends when either returns false, when the duration has
// passed, when the recording or the process ends, or when opscope is interrupted.
Result<> watch(const TopOptions& options, const std::function<bool(const TopFrame&)>& show,
               const std::function<bool()>& goes_on);

}  // namespace opscope
