#include "outside/measure/fresh_pairs.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/quantile.h"
#include "outside/measure/example_cycle.h"
#include "outside/measure/sampler.h"
#include "outside/measure/total_times.h"

namespace opscope {
namespace {

// A verdict is considered only at these numbers of pairs, and at the end of the budget. Those checks share the allowed
// error rate equally. Checking after every pair instead would give a false verdict in a third of comparisons.
constexpr std::array<size_t, 4> checkpoints = {8, 16, 32, 64};
constexpr double allowed_error_rate = 0.05;

constexpr auto fewest_pairs = static_cast<int64_t>(checkpoints[0]);
constexpr size_t most_pairs = 256;

// Pairs that take this long to load and warm up may be judged before the first checkpoint. Six are the fewest that give
// a 95% interval: all of them fall on one side of the true ratio once in 32 comparisons.
constexpr int64_t slow_preparing_ns = second_ns;
constexpr size_t fewest_slow_pairs = 6;

// After this many rounds, a pair's bias exceeds its remaining noise, so further time is better spent on a new pair.
constexpr size_t enough_rounds = 100;

// Gives the first pair a share of the budget that is small enough to allow at least `fewest_pairs` pairs.
PairRule rule_for_first_pair(const ComparisonRule& rule, int64_t examples) {
  PairRule first{.budget = {.time_ns = std::max<int64_t>(std::min(rule.budget.time_ns / fewest_pairs, rule.pair_ns), 1),
                            .runs = (rule.budget.runs + fewest_pairs - 1) / fewest_pairs,
                            .period_ns = rule.budget.period_ns,
                            .set_time_ns = rule.budget.time_ns / fewest_pairs},
                 .cost = rule.cost};
  // Pairs that run different parts of a set differ more, so each runs whole cycles if the set is small.
  if (int64_t& runs = first.budget.runs; examples <= std::max(runs, fewest_pairs))
    runs = (runs + examples - 1) / examples * examples;
  if (rule.budget.runs == 0)
    first.has_enough = [](std::span<const double> rounds) { return rounds.size() >= enough_rounds; };
  return first;
}

double mean_run_ns(const PairSide& side) {
  double total_ns = 0;
  double count = 0;
  for (const RunSample& run : side.runs) {
    if (is_warm_up(run.mode)) continue;
    total_ns += static_cast<double>(run.duration_ns);
    ++count;
  }
  return std::max(total_ns / std::max(count, 1.0), 1.0);
}

// Pairs that ran different parts of a set count in proportion to their time, as shapes do within a pair.
Ratio weighted_by_time(Ratio ratio, std::span<const Pair> pairs) {
  TotalTimes totals;
  for (const Pair& pair : pairs) {
    const double run_ns = std::sqrt(mean_run_ns(pair.a) * mean_run_ns(pair.b));
    totals.add(run_ns * static_cast<double>(pair.rounds.size()), pair.log_ratio);
  }
  ratio.estimate = totals.ratio();
  if (ratio.low) ratio.low = std::min(*ratio.low, ratio.estimate);
  if (ratio.high) ratio.high = std::max(*ratio.high, ratio.estimate);
  return ratio;
}

std::optional<double> other_load_during(std::span<const Pair> pairs, size_t cores) {
  CoreTime sum;
  for (const Pair& pair : pairs) sum += pair.core_time;
  return sum.share_of_others(cores);
}

bool contains_gate(const Ratio& ratio, const ComparisonRule& rule) {
  return rule.gate && ratio.low <= 1 + *rule.gate && ratio.high > 1 + *rule.gate;
}

bool are_few_and_slow(std::span<const Pair> pairs, const ComparisonRule& rule) {
  if (std::ssize(pairs) >= fewest_pairs) return false;
  const double preparing_ns = median_of(pairs, [](const Pair& pair) { return static_cast<double>(pair.preparing_ns); });
  return pairs.size() >= fewest_pairs_for({preparing_ns}, rule);
}

}  // namespace

// Judges six or seven pairs by their range, widened by a margin. Later checks need most of the error rate, so the
// margin is the range's own width: with bell-shaped noise, equal sides then pass in under 0.1% of comparisons, and with
// any noise in at most 1 of 32. Once the time is up, no check follows that of eight pairs, and a smaller margin will
// do.
std::optional<Comparison> judge_few_pairs(std::span<const double> log_ratios, const ComparisonRule& rule,
                                          bool is_time_up) {
  const auto [least, most] = std::ranges::minmax(log_ratios);
  const Ratio ratio{estimate_ratio(log_ratios, allowed_error_rate).estimate, std::exp(least), std::exp(most)};
  const double clearance = (most - least) * (is_time_up ? 0.25 : 1);
  const Ratio wider{ratio.estimate, std::exp(least - clearance), std::exp(most + clearance)};
  const Verdict verdict = verdict_of(ratio, rule.margin);
  if (verdict_of(wider, rule.margin) != verdict || contains_gate(wider, rule) != contains_gate(ratio, rule))
    return std::nullopt;
  // Pairs up to the eighth could only widen the range, so once the time is up they cannot settle what is unsure now.
  if (!is_time_up && (verdict == Verdict::unsure || contains_gate(ratio, rule))) return std::nullopt;
  return Comparison{verdict, ratio};
}

std::optional<Comparison> judge_pairs(std::span<const double> log_ratios, const ComparisonRule& rule, bool is_last) {
  const bool is_checkpoint = rule.stop_when_sure && std::ranges::count(checkpoints, log_ratios.size()) != 0;
  if (!is_last && !is_checkpoint) return std::nullopt;
  const size_t checks = rule.stop_when_sure ? checkpoints.size() + 1 : 1;
  const Ratio ratio = estimate_ratio(log_ratios, allowed_error_rate / static_cast<double>(checks));
  const Verdict verdict = verdict_of(ratio, rule.margin);
  if (!is_last && (verdict == Verdict::unsure || contains_gate(ratio, rule))) return std::nullopt;
  return Comparison{verdict, ratio};
}

Result<Comparison> compare_fresh_pairs(const Contender& a, const Contender& b, const ComparisonRule& rule,
                                       const PairProgress& progress, Testbed& testbed) {
  const bool counts_runs = rule.budget.runs != 0;
  std::vector<Pair> pairs;
  std::vector<double> log_ratios;
  int64_t spent_ns = 0;
  const ExampleCycle cycle(examples_of_sides(a.spec.load, b.spec.load));
  const size_t examples = cycle.size();
  for (PairRule next = rule_for_first_pair(rule, static_cast<int64_t>(examples));; ++next.number) {
    const double of_fewest = static_cast<double>(pairs.size()) / fewest_pairs;
    const double of_time = static_cast<double>(spent_ns) / static_cast<double>(rule.budget.time_ns);
    if (progress) progress(pairs, counts_runs ? of_fewest : std::min({of_fewest, of_time, 1.0}));
    const int64_t start_ns = testbed.now_ns();
    auto pair = sample_pair(a, b, next, testbed);
    if (!pair && (!testbed.is_interrupted() || pairs.empty())) return tl::unexpected(pair.error());
    if (pair) {
      spent_ns += pair->measured_ns;
      next.earlier_rounds += pair->rounds.size();
      log_ratios.push_back(pair->log_ratio);
      pairs.push_back(std::move(*pair));
    }

    const bool has_fewest = std::ssize(pairs) >= fewest_pairs;
    const bool is_time_up = spent_ns >= rule.budget.time_ns;
    const bool is_last =
        (has_fewest && (counts_runs || is_time_up)) || pairs.size() == most_pairs || testbed.is_interrupted();
    std::optional<Comparison> comparison;
    if (is_last || next.earlier_rounds >= examples) {
      comparison = !is_last && are_few_and_slow(pairs, rule) ? judge_few_pairs(log_ratios, rule, is_time_up)
                                                             : judge_pairs(log_ratios, rule, is_last);
    }
    if (comparison) {
      const auto is_partial = [&](const Pair& one) { return one.rounds.size() < examples; };
      if (cycle.has_several_shapes() && std::ranges::any_of(pairs, is_partial)) {
        comparison->ratio = weighted_by_time(comparison->ratio, pairs);
        comparison->verdict = verdict_of(comparison->ratio, rule.margin);
      }
      comparison->other_load = other_load_during(pairs, cores_of_pair(a, b, testbed).size());
      comparison->pairs = std::move(pairs);
      return std::move(*comparison);
    }

    // The budget does not count loading. With short pairs of a model that loads slowly, the user would wait many times
    // the budget. So later pairs are measured for as long as it takes to load them.
    const int64_t loading_ns = testbed.now_ns() - start_ns - pairs.back().measured_ns;
    if (has_fewest && loading_ns > rule.pair_ns) {
      next.budget.time_ns = std::min(loading_ns, rule.budget.time_ns - spent_ns);
      next.has_enough = nullptr;
    }
  }
}

PairCost expected_pair_cost(const WorkerCost& a, const WorkerCost& b, const ComparisonRule& rule) {
  const auto preparing_ns = [](const WorkerCost& side) {
    return side.start_ns + warm_up_runs(side.run_ns) * side.run_ns;
  };
  return {preparing_ns(a) + preparing_ns(b),
          expected_sampling_ns(rule_for_first_pair(rule, 1).budget, a.run_ns + b.run_ns)};
}

size_t fewest_pairs_for(const PairCost& pair, const ComparisonRule& rule) {
  const bool may_end_sooner = rule.stop_when_sure && rule.budget.runs == 0 && pair.preparing_ns >= slow_preparing_ns;
  return may_end_sooner ? fewest_slow_pairs : fewest_pairs;
}

TimeRange expected_time_of_pairs(const PairCost& first, const ComparisonRule& rule) {
  const double pair_ns = first.preparing_ns + first.measured_ns;
  TimeRange range{static_cast<double>(fewest_pairs_for(first, rule)) * pair_ns, fewest_pairs * pair_ns};
  const double left_ns = static_cast<double>(rule.budget.time_ns) - fewest_pairs * first.measured_ns;
  if (rule.budget.runs != 0 || left_ns <= 0) return range;
  const bool loads_slowly = first.preparing_ns > static_cast<double>(rule.pair_ns);
  const double later_ns = std::max({first.measured_ns, loads_slowly ? first.preparing_ns : 0, 1.0});
  const double later_pairs = std::min<double>(std::ceil(left_ns / later_ns), most_pairs - fewest_pairs);
  range.most_ns += later_pairs * first.preparing_ns + std::min(later_pairs * later_ns, left_ns + first.measured_ns / 2);
  return range;
}

size_t rounds_in(std::span<const Pair> pairs) {
  size_t rounds = 0;
  for (const Pair& pair : pairs) rounds += pair.rounds.size();
  return rounds;
}

double median_of(std::span<const Pair> pairs, const std::function<double(const Pair&)>& value) {
  std::vector<double> values;
  std::ranges::transform(pairs, std::back_inserter(values), value);
  return median(std::move(values));
}

}  // namespace opscope
