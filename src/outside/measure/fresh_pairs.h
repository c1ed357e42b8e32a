// Compares two sides over fresh pairs of processes. Each pair has a bias of its own, from where
// its memory landed, that no amount of interleaving removes; so pairs are what is counted.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "common/base/units.h"
#include "common/tracefile/records.h"
#include "outside/measure/sampler.h"

namespace opscope {

enum class Verdict : uint8_t { faster, slower, same, unsure };

std::string_view name_of(Verdict verdict);

struct Comparison {
  Verdict verdict = Verdict::unsure;
  Ratio ratio;  // B's time over A's
  int pairs = 0;
  double a_median_ns = 0;
  double b_median_ns = 0;
};

struct ComparisonRule {
  double margin = 0.01;  // a difference within this is `same`
  int64_t time_ns = 30 * second_ns;
  int64_t pair_ns = second_ns / 2;
  bool stop_when_sure = true;  // otherwise all the time goes into a narrower interval
};

// The verdict after these pairs, if this is a moment to give one. `last` is the deadline.
std::optional<Comparison> judge_pairs(std::span<const double> log_ratios, const ComparisonRule& rule, bool last);

enum class Watching : uint8_t {
  nothing,
  idle_probe,  // attached and switched off, as in the unprofiled runs of `run`
  probe,
  own_profiler,
};

struct Contender {
  WorkerSpec spec;  // its trace, profile folder and cores are filled in for each pair
  Watching watching = Watching::nothing;
};

Result<Comparison> compare_fresh_pairs(const Contender& a, const Contender& b, const ComparisonRule& rule);

}  // namespace opscope
