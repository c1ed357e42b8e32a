// Compares two sides over many fresh pairs of processes. Where a process's memory happens to be placed biases all of
// its runs, and taking turns does not remove that bias. So each pair counts as one observation, however long it ran.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "outside/measure/budget.h"
#include "outside/measure/forecast.h"
#include "outside/measure/pair.h"
#include "outside/measure/statistics.h"

namespace opscope {

struct Comparison {
  Verdict verdict = Verdict::unsure;
  Ratio ratio;  // B's cost over A's.
  std::vector<Pair> pairs;
  // The share of the cores that other programs used while the pairs were measured. Empty if the time was too short.
  std::optional<double> other_load;
};

struct ComparisonRule {
  double margin = 0.01;  // The verdict is `same` if the whole interval is within this share of no change.
  // The slowdown that --fail-if-slower allows. Measuring does not stop early while the confidence interval contains it.
  std::optional<double> gate;
  Budget budget{.time_ns = 30 * second_ns};
  Cost cost = Cost::time;
  int64_t pair_ns = second_ns / 2;  // The longest that one pair is measured, unless loading it takes longer than this.
  bool stop_when_sure = true;       // If false, the whole budget is spent, which gives a narrower interval.
  bool fail_if_unsure = false;      // It does not change what is measured.

  void fields(auto& field) {
    field(1, margin), field(2, gate), field(3, budget), field(4, cost), field(5, pair_ns), field(6, stop_when_sure);
    field(7, fail_if_unsure);
  }
};

// The stopping rule. Given each pair's log ratio so far, returns the verdict and the ratio, or nothing if more pairs
// should be measured. If `is_last` is set, no further pair is possible, so a result is always returned.
std::optional<Comparison> judge_pairs(std::span<const double> log_ratios, const ComparisonRule& rule, bool is_last);

// The stopping rule for six or seven pairs that are slow to prepare. The interval is the range of their ratios. Returns
// it only if the verdict and the gate would stay as they are if that range were much wider.
std::optional<Comparison> judge_few_pairs(std::span<const double> log_ratios, const ComparisonRule& rule,
                                          bool is_time_up);

// Called before each pair, with the pairs that are done and their share of the most that will be measured.
using PairProgress = std::function<void(std::span<const Pair> pairs, double done)>;

// With examples, each pair goes on through the set from where the last one stopped, and there is no early verdict until
// all have run. After an interrupt, the result covers the pairs that were complete.
Result<Comparison> compare_fresh_pairs(const Contender& a, const Contender& b, const ComparisonRule& rule,
                                       const PairProgress& progress = {}, Testbed& testbed = this_machine());

// How long a fresh worker takes to start and load its model, and then to run it once.
struct WorkerCost {
  double start_ns = 0;
  double run_ns = 0;
};

// The two parts of a pair's time, as in `Pair`.
struct PairCost {
  double preparing_ns = 0;
  double measured_ns = 0;
};

PairCost expected_pair_cost(const WorkerCost& a, const WorkerCost& b, const ComparisonRule& rule);

size_t fewest_pairs_for(const PairCost& pair, const ComparisonRule& rule);

// How long compare_fresh_pairs() takes if the verdict is clear at once, and if it stays unsure.
TimeRange expected_time_of_pairs(const PairCost& first, const ComparisonRule& rule);

size_t rounds_in(std::span<const Pair> pairs);

// The median of `value` over the pairs.
double median_of(std::span<const Pair> pairs, const std::function<double(const Pair&)>& value);

}  // namespace opscope
