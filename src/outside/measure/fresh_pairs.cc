#include "outside/measure/fresh_pairs.h"

#include <array>

#include "common/base/quantile.h"
#include "common/tracefile/clock.h"
#include "common/tracefile/trace_file.h"
#include "outside/machine/machine.h"
#include "outside/measure/interrupt.h"
#include "outside/measure/statistics.h"

namespace opscope {
namespace {

// Looking after every pair would be wrong in a third of trials. These looks and the deadline share the 5%.
constexpr std::array<size_t, 4> looks = {8, 16, 32, 64};
constexpr double error = 0.05;
constexpr size_t most_pairs = 256;

struct PairResult {
  double log_ratio;
  double a_median_ns;
  double b_median_ns;
};

double median_ns(const Side& side) {
  std::vector<double> times;
  for (const RunSample& run : side.runs) {
    if (!is_warm_up(run.mode)) times.push_back(static_cast<double>(run.duration_ns));
  }
  return median(std::move(times));
}

// Both sides get the same cores, and each pair the next ones.
std::vector<int> cores_for(size_t pair, int threads) {
  std::vector<int> cores = allowed_cores();
  std::ranges::rotate(cores, cores.begin() + static_cast<ptrdiff_t>(pair % cores.size()));
  cores.resize(std::min<size_t>(cores.size(), threads));
  return cores;
}

Result<PairResult> sample_pair(const Contender& a, const Contender& b, size_t pair, int64_t time_ns) {
  const ScratchFolder scratch = TRY(ScratchFolder::create());
  const auto cores = cores_for(pair, std::max(a.spec.load.threads, b.spec.load.threads));
  std::vector<tracefile::TraceFile> traces;
  const auto start = [&](Contender contender) -> Result<Worker> {
    contender.spec.cores = cores;
    if (contender.watching == Watching::own_profiler) {
      contender.spec.load.own_profile_folder = scratch.path();
    } else if (contender.watching != Watching::nothing) {
      contender.spec.trace = traces.emplace_back(TRY(tracefile::TraceFile::create(scratch.path(), "pair"))).path();
    }
    return Worker::start(contender.spec);
  };

  // Which side starts first alternates.
  const bool swapped = pair / 2 % 2 == 1;
  const Contender& first = swapped ? b : a;
  const Contender& second = swapped ? a : b;
  Worker first_worker = TRY(start(first));
  Worker second_worker = TRY(start(second));
  PairedSampler sampler({first_worker, first.watching >= Watching::probe},
                        {second_worker, second.watching >= Watching::probe});
  TRY(sampler.warm_up());
  TRY(sampler.sample({.time_ns = time_ns}, [](double) { return true; }));
  const double log_ratio = median(sampler.log_ratios());
  if (swapped) return PairResult{-log_ratio, median_ns(sampler.b()), median_ns(sampler.a())};
  return PairResult{log_ratio, median_ns(sampler.a()), median_ns(sampler.b())};
}

Verdict verdict_of(const Ratio& ratio, double margin) {
  if (!ratio.low || !ratio.high) return Verdict::unsure;
  if (*ratio.low >= 1 - margin && *ratio.high <= 1 + margin) return Verdict::same;
  if (*ratio.high < 1) return Verdict::faster;
  return *ratio.low > 1 ? Verdict::slower : Verdict::unsure;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  static constexpr std::array<std::string_view, 4> names = {"faster", "slower", "same", "unsure"};
  return names.at(static_cast<size_t>(verdict));
}

std::optional<Comparison> judge_pairs(std::span<const double> log_ratios, const ComparisonRule& rule, bool last) {
  if (!last && (!rule.stop_when_sure || std::ranges::count(looks, log_ratios.size()) == 0)) return std::nullopt;
  const Ratio ratio = estimate_ratio(log_ratios, rule.stop_when_sure ? error / (looks.size() + 1) : error);
  const Verdict verdict = verdict_of(ratio, rule.margin);
  if (verdict == Verdict::unsure && !last) return std::nullopt;
  return Comparison{verdict, ratio, static_cast<int>(log_ratios.size())};
}

Result<Comparison> compare_fresh_pairs(const Contender& a, const Contender& b, const ComparisonRule& rule) {
  const int64_t deadline_ns = now_ns() + rule.time_ns;
  std::vector<double> log_ratios;
  std::vector<double> a_medians;
  std::vector<double> b_medians;
  while (true) {
    const PairResult pair = TRY(sample_pair(a, b, log_ratios.size(), rule.pair_ns));
    log_ratios.push_back(pair.log_ratio);
    a_medians.push_back(pair.a_median_ns);
    b_medians.push_back(pair.b_median_ns);
    const bool out_of_time = now_ns() >= deadline_ns && log_ratios.size() >= looks[0];
    if (auto comparison =
            judge_pairs(log_ratios, rule, out_of_time || log_ratios.size() == most_pairs || interrupt_count() > 0)) {
      comparison->a_median_ns = median(a_medians);
      comparison->b_median_ns = median(b_medians);
      return *comparison;
    }
  }
}

}  // namespace opscope
