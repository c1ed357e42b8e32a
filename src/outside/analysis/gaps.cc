#include "outside/analysis/gaps.h"

#include <algorithm>
#include <map>

#include "common/base/quantile.h"
#include "outside/trace/site_levels.h"

namespace opscope {
namespace {

// The time outside operators that any runtime may need, even one that is driven from Python on a slow machine. A small
// model spends most of a run on this overhead, and yet all of its work is seen.
constexpr double overhead_of_run_ns = 200e3;
constexpr double overhead_of_call_ns = 25e3;
// However many operators there are, overhead does not explain a gap that exceeds both of these.
constexpr double most_overhead_share = 0.8;
constexpr double long_gap_ns = 1e6;

struct CountedRuns {
  double usual_ns = 0;          // their time if each took the median time of its workload
  double off_processor_ns = 0;  // the time in which their threads were waiting or preempted
  int64_t with_usage = 0;
  int64_t with_waits = 0;
};

CountedRuns sum_counted_runs(const Trace& trace, Counting counting) {
  CountedRuns runs;
  std::map<uint32_t, std::vector<double>> by_workload;
  for (const Run& run : trace.runs) {
    if (!run.counts(counting)) continue;
    const auto duration_ns = static_cast<double>(run.end_ns - run.start_ns);
    by_workload[run.workload].push_back(duration_ns);
    const auto usage = run.usage.get();
    if (!usage) continue;
    ++runs.with_usage;
    runs.with_waits += usage->waits > 0 ? 1 : 0;
    runs.off_processor_ns += std::max(duration_ns - static_cast<double>(usage->cpu_ns), 0.0);
  }
  for (auto& [workload, times] : by_workload)
    runs.usual_ns += quantile_in_place(times, 0.5) * static_cast<double>(times.size());
  return runs;
}

// The times at which any thread of a process is in an operator. Few traces need them, so they are found on demand.
class OperatorTimes {
 public:
  explicit OperatorTimes(const Trace& trace) : trace_(trace) {}

  const std::vector<Interval>& of(uint32_t process) {
    if (by_process_.empty()) find_all();
    return by_process_[process];
  }

 private:
  void find_all() {
    const std::vector<Level> levels = levels_of_sites(trace_);
    for (const Lane& lane : trace_.lanes) {
      std::vector<Interval> own;
      for (size_t i = 0; i < lane.size() && !lane.device; ++i) {
        if (levels[lane.site[i]] == Level::op) extend(own, {lane.start_ns[i], lane.end_ns(i)});
      }
      std::vector<Interval>& all = by_process_[lane.process];
      all.insert(all.end(), own.begin(), own.end());
    }
    for (auto& [process, all] : by_process_) all = joined(std::move(all));
  }

  const Trace& trace_;
  std::map<uint32_t, std::vector<Interval>> by_process_;
};

}  // namespace

void mark_kernels_in_gaps(std::vector<Row>& rows, const Trace& trace, const CountedTime& counted) {
  const auto multiplies = [](const Row& row) { return row.level == Level::kernel && has_macs(row.kind); };
  if (std::ranges::none_of(rows, multiplies) || std::ranges::count(rows, Level::op, &Row::level) == 0) return;
  std::vector<Row*> kernel_of(trace.sites.size());
  for (Row& row : rows) kernel_of[row.site] = multiplies(row) ? &row : nullptr;
  const bool is_eager = std::ranges::any_of(trace.sites, is_shared_site);
  OperatorTimes operator_times(trace);
  const std::vector<Level> levels = levels_of_sites(trace);
  for (const Lane& lane : trace.lanes) {
    // A thread without runs of its own may belong to a pool, and then works for an operator on another thread. Beside a
    // runtime that reports every node of its graph, whatever else such a thread does is no part of the model.
    const CountedTime::Owner owner = counted.owner_of(lane);
    const bool may_be_helper = owner.thread == 0;
    if (lane.device || (may_be_helper && !is_eager)) continue;
    int64_t operator_end_ns = INT64_MIN;
    for (size_t i = 0; i < lane.size(); ++i) {
      if (levels[lane.site[i]] == Level::op) operator_end_ns = std::max(operator_end_ns, lane.end_ns(i));
      Row* kernel = kernel_of[lane.site[i]];
      const int64_t start_ns = lane.start_ns[i];
      if (kernel == nullptr || start_ns < operator_end_ns || lane.end_ns(i) <= operator_end_ns) continue;
      if (!is_in_any(counted.runs_of(owner), start_ns)) continue;
      if (!may_be_helper || !is_in_any(operator_times.of(lane.process), start_ns)) kernel->has_uncounted_work = true;
    }
  }
}

std::optional<GapCause> cause_of_gaps(const Trace& trace, const Breakdown& breakdown, Counting counting) {
  // A host that waits for a device is expected to be outside operators.
  if (trace.uses_accelerator() || trace.runs.empty() || breakdown.runs == 0) return std::nullopt;

  double calls = 0;
  for (const Row& row : breakdown.rows) calls += row.level == Level::op ? static_cast<double>(row.calls) : 0;
  const auto run_count = static_cast<double>(breakdown.runs);
  const auto gaps_ns = static_cast<double>(breakdown.unattributed_ns);
  const auto profiled_ns = static_cast<double>(breakdown.profiled_ns);
  if (calls == 0 || gaps_ns <= profiled_ns / 2) return std::nullopt;

  // One long stall, such as a garbage collection, can outweigh many short runs. So the runs must also pass the tests if
  // each is only as long as the median run of its workload.
  const CountedRuns runs = sum_counted_runs(trace, counting);
  const double usual_ns = runs.usual_ns;
  const auto overhead_in = [&](double whole_ns) {
    const double overhead_ns = overhead_of_run_ns * run_count + overhead_of_call_ns * calls;
    const bool is_nearly_all_gaps = profiled_ns - gaps_ns < (1 - most_overhead_share) * std::min(whole_ns, usual_ns);
    return is_nearly_all_gaps ? std::min(overhead_ns, long_gap_ns * run_count) : overhead_ns;
  };
  const auto is_most_of = [&](double part_ns, double whole_ns) {
    return part_ns > std::max(whole_ns / 2, overhead_in(whole_ns));
  };
  if (!is_most_of(gaps_ns, profiled_ns) || usual_ns <= overhead_in(profiled_ns)) return std::nullopt;
  if (2 * runs.with_usage <= breakdown.runs) return GapCause::unknown;
  if (is_most_of(gaps_ns - runs.off_processor_ns, profiled_ns - runs.off_processor_ns))
    return std::ranges::any_of(trace.sites, is_shared_site) ? GapCause::computing : GapCause::overhead;
  // Time off the processor without a wait is preemption, which has a warning and a finding of its own.
  const bool mostly_waits = 2 * runs.with_waits > breakdown.runs && is_most_of(runs.off_processor_ns, profiled_ns);
  return mostly_waits ? std::optional(GapCause::waiting) : std::nullopt;
}

}  // namespace opscope
