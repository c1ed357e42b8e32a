// The paired sampler. Two sides take turns in short slices of runs, so that a change in the machine's speed affects
// both alike. docs/measuring.md gives the reasons for each step.
#pragma once

#include <functional>
#include <map>
#include <random>
#include <set>
#include <span>
#include <vector>

#include "common/tracefile/records.h"
#include "outside/measure/budget.h"
#include "outside/measure/example_cycle.h"
#include "outside/measure/testbed.h"
#include "outside/measure/timed_worker.h"

namespace opscope {

// A model whose run takes this long is warmed up with only one.
inline constexpr int64_t slow_run_ns = second_ns / 2;

// The runs that warm up a model: three, or as many as take `slow_run_ns`.
int warm_up_runs(double run_ns);

// About how long sampling takes, if a round of one run a side takes `round_ns`.
double expected_sampling_ns(const Budget& budget, double round_ns);

struct Side {
  TimedWorker& worker;  // Both sides may share one worker.
  bool profiled = false;
  std::vector<RunSample> runs;  // Every run so far, warm-up included.
  int64_t warm_run_ns = 0;      // If it is set, the side needs no warm-up, and this is the time of a run.
};

// A round is one slice of each side, in random order. Both run the same example, and the next round takes the next one.
class PairedSampler {
 public:
  PairedSampler(Side a, Side b, Testbed& testbed = this_machine(), ExampleCycle cycle = {})
      : a_(std::move(a)), b_(std::move(b)), testbed_(testbed), random_(testbed.new_seed()), cycle_(std::move(cycle)) {}

  // Runs each side three times, or less often if that takes half a second. These runs are not part of any round. The
  // fastest of them decides how many runs go into a slice. With examples, this is done for the first and the largest,
  // and the largest decides. Each other shape is warmed up just before its first round.
  Result<> warm_up();

  // Runs rounds until the budget is spent or `keep_going` returns false. That function is called before the first round
  // and then between rounds, with the share of the budget that is spent. If a run fails, the earlier rounds are kept.
  // A budget of time is rounded to whole cycles of the examples, unless the first cycle would take much longer.
  Result<> sample(const Budget& budget, const std::function<bool(double)>& keep_going);

  // For sides that cannot take turns, because A's runs are slower once B has run. Call it before all else. It warms A
  // up and gives it half of the time, or all of the runs. warm_up() and sample() then run only B. Drift does not cancel
  // out.
  Result<> sample_a_first(const Budget& budget, const std::function<bool(double)>& keep_going);
  bool takes_turns() const { return takes_turns_; }
  bool is_a_warm() const { return a_run_ns_ != 0; }

  // The time of one run of each side, going by the fastest warm-up runs.
  int64_t round_ns() const { return a_run_ns_ + b_run_ns_; }

  const Side& a() const { return a_; }
  const Side& b() const { return b_; }

  // For each round, the logarithm of B's median time over A's.
  const std::vector<double>& log_ratios() const { return log_ratios_; }

  // The logarithm of B's time over A's in all rounds. Each shape has the median of its rounds' ratios, and counts in
  // proportion to its time. There must have been a round.
  double overall_log_ratio() const { return log_ratio_over(0, log_ratios_.size()); }

  // The same ratio with its confidence interval. With several shapes, that takes several whole cycles.
  Ratio estimate(double error_rate) const;

  const ExampleCycle& cycle() const { return cycle_; }

 private:
  struct RoundSize {
    int64_t a_runs = 0;  // 0 leaves the side out
    int64_t b_runs = 0;
  };

  bool shares_worker() const { return &a_.worker == &b_.worker; }
  void give_turn(Side& side);
  Result<std::vector<RunSample>> run_alone(Side& side, std::vector<Slice> slices);
  Result<std::vector<RunSample>> run_paced(TimedWorker& worker, std::vector<Slice> slices);
  Result<int64_t> run_to_warm_up(Side& side, uint32_t example);
  Result<int64_t> warm_up(Side& side, uint32_t example);
  Result<int64_t> warm_up(Side& side);
  Result<> warm_up_shapes(std::span<const RoundSize> sizes);
  void note_time(uint32_t example, int64_t run_ns);
  bool needs_lead_in(uint32_t example) const;
  bool has_time_left(const Budget& budget, int64_t elapsed_ns) const;
  double log_ratio_over(size_t first_round, size_t end_round) const;
  Result<> run_rounds(std::span<const RoundSize> sizes);
  Result<> spend(Budget budget, RoundSize largest, const std::function<bool(double)>& keep_going);

  Side a_;
  Side b_;
  Testbed& testbed_;
  std::mt19937 random_;
  ExampleCycle cycle_;
  size_t rounds_ = 0;  // It starts again at 0 when B follows an A that was sampled first.
  std::set<std::pair<const Side*, uint32_t>> warm_shapes_;
  std::map<uint32_t, int64_t> fastest_ns_;  // For each shape, the fastest run of either side.
  int64_t a_run_ns_ = 0;                    // The fastest warm-up run of each side, or 0 until it is warm.
  int64_t b_run_ns_ = 0;
  bool takes_turns_ = true;
  std::vector<double> a_medians_;  // The median time of each slice.
  std::vector<double> b_medians_;
  std::vector<double> log_ratios_;  // The nth is of the same round as the nth of `b_medians_`.

  // The schedule of paced runs.
  int64_t period_ns_ = 0;
  int64_t next_due_ns_ = 0;
  int64_t backlog_ns_ = 0;  // How far behind the schedule the last run ended.
};

}  // namespace opscope
