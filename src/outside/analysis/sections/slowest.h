// Explains the slowest runs by comparing each with a typical run of the same workload or model.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "outside/analysis/breakdown.h"

namespace opscope {

enum class Cause : uint8_t { usual, preempted, waiting, faulting, shapes, operators, outside };
inline constexpr std::array<std::string_view, 7> cause_names = {"usual",  "preempted", "waiting", "faulting",
                                                                "shapes", "operators", "outside"};

// A row that took longer in a slow run than it usually does.
struct Growth {
  std::string name;  // the row's label, or "unattributed"
  Level level = Level::op;
  int64_t self_ns = 0;
  int64_t usual_ns = 0;

  void fields(auto& field) { field(1, name), field(2, level), field(3, self_ns), field(4, usual_ns); }
};

struct SlowRun {
  int64_t number = 0;    // its position among all runs, from 1, including warm-up runs
  int64_t start_ns = 0;  // relative to the start of the first run
  int64_t duration_ns = 0;
  int64_t usual_ns = 0;  // the median duration of the runs that it is compared with
  std::string model;
  Cause cause = Cause::usual;
  std::optional<RunUsage> usage;
  int64_t off_processor_ns = 0;  // the time beyond the usual that its thread spent off the CPU
  std::vector<Growth> grew;      // the largest growth first
  std::string workload;
  bool is_among_workloads = false;  // it is compared with its workload, and its model has others
  std::optional<int64_t> size;      // of its input
  std::optional<int64_t> usual_size;
  std::string size_unit;
  bool size_is_context = false;  // it is a decoding step

  void fields(auto& field) {
    field(1, number), field(2, start_ns), field(3, duration_ns), field(4, usual_ns), field(5, model), field(6, cause);
    field(7, usage), field(8, off_processor_ns), field(9, grew), field(10, workload);
    field(11, is_among_workloads), field(12, size), field(13, usual_size), field(14, size_unit);
    field(15, size_is_context);
  }
};

// Returns the `count` runs that exceed their workload's median by the most time, or their model's if they are far above
// that. Only selected runs are listed, but they are compared with all.
std::vector<SlowRun> slowest_runs(const Trace& trace, const Breakdown& breakdown, size_t count, Counting counting);

// Explains one run by comparing it with `others`, which must not be empty.
SlowRun compared_with(const Trace& trace, const Breakdown& breakdown, const Run& run, std::vector<const Run*> others);

}  // namespace opscope
