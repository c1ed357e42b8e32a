#include "outside/measure/pair.h"

#include <cmath>

#include "common/base/quantile.h"
#include "common/tracefile/trace_file.h"
#include "outside/measure/sampler.h"

namespace opscope {
namespace {

bool has_profiled_runs(const Contender& contender) {
  return contender.instrumentation == Instrumentation::probe ||
         contender.instrumentation == Instrumentation::runtime_profiler;
}

// `cpu_ns` is what the side's worker used during the rounds. With several examples, that includes changing them and
// warming them up, so only the runs' own CPU time is counted.
Result<PairSide> summarise_side(const Side& side, int64_t cpu_ns, bool has_examples, bool with_values) {
  std::vector<double> times;
  if (has_examples) cpu_ns = 0;
  for (const RunSample& run : side.runs) {
    if (is_warm_up(run.mode)) continue;
    times.push_back(static_cast<double>(run.duration_ns));
    if (has_examples) cpu_ns += run.cpu_ns;
  }
  const Loaded& loaded = side.worker.loaded();
  PairSide summary{
      .loaded = loaded,
      .runs = side.runs,
      .median_ns = median(times),
      .cpu_ns = static_cast<double>(std::max<int64_t>(cpu_ns, 1)) / static_cast<double>(times.size()),
      .peak_bytes = std::max<int64_t>(side.worker.peak_resident_bytes() - loaded.resident_before_bytes, 0)};
  if (with_values) summary.finished = TRY(side.worker.finish(true));
  return summary;
}

}  // namespace

std::vector<int> cores_for(const Contender& side, const Contender& other, size_t pair, Testbed& testbed) {
  if (!side.may_be_pinned || !other.may_be_pinned || side.spec.load.threads > 1 || other.spec.load.threads > 1)
    return side.spec.cores;
  const std::vector<int> cores = side.spec.cores.empty() ? testbed.cores() : side.spec.cores;
  return {cores[pair % cores.size()]};
}

std::vector<int> cores_of_pair(const Contender& a, const Contender& b, Testbed& testbed) {
  return a.spec.cores.empty() || b.spec.cores.empty() ? testbed.cores() : cores_in_either(a.spec.cores, b.spec.cores);
}

Result<Pair> sample_pair(const Contender& a, const Contender& b, const PairRule& rule, Testbed& testbed) {
  const int64_t began_ns = testbed.now_ns();
  std::optional<ScratchFolder> scratch;
  if (a.instrumentation != Instrumentation::no_profiler || b.instrumentation != Instrumentation::no_profiler)
    scratch.emplace(TRY(ScratchFolder::create()));
  std::vector<tracefile::TraceFile> traces;
  const auto start = [&](const Contender& contender, const Contender& other) -> Result<std::unique_ptr<TimedWorker>> {
    WorkerSpec spec = contender.spec;
    spec.cores = cores_for(contender, other, rule.number, testbed);
    if (contender.instrumentation == Instrumentation::runtime_profiler) {
      spec.load.runtime_profile_folder = scratch->path();
    } else if (contender.instrumentation != Instrumentation::no_profiler) {
      spec.trace = traces.emplace_back(TRY(tracefile::TraceFile::create(scratch->path(), "pair"))).path();
    }
    return testbed.start_worker(spec);
  };

  // The order changes every second pair, so that on two cores each core sees both orders.
  const bool b_is_first = rule.number / 2 % 2 == 1;
  const Contender& first = b_is_first ? b : a;
  const Contender& second = b_is_first ? a : b;
  const auto first_worker = TRY(start(first, second));
  first_worker->pause();  // A thread pool spins after it is created, which would slow the other side's loading.
  const auto second_worker = TRY(start(second, first));
  const ExampleCycle cycle(examples_of_sides(a.spec.load, b.spec.load), rule.earlier_rounds);
  PairedSampler sampler({*first_worker, has_profiled_runs(first)}, {*second_worker, has_profiled_runs(second)}, testbed,
                        cycle);
  TRY(sampler.warm_up());

  Pair pair;
  const auto per_input = [&](double log_ratio) {
    return (b_is_first ? -log_ratio : log_ratio) - std::log(b.items / a.items);
  };
  const std::vector<int> cores = cores_of_pair(a, b, testbed);
  const CoreTime core_time_before = testbed.core_time(cores);
  const int64_t start_ns = testbed.now_ns();
  const int64_t first_cpu_before_ns = first_worker->cpu_used_ns();
  const int64_t second_cpu_before_ns = second_worker->cpu_used_ns();
  TRY(sampler.sample(rule.budget, [&](double) {
    for (const double log_ratio : std::span(sampler.log_ratios()).subspan(pair.rounds.size()))
      pair.rounds.push_back(per_input(log_ratio));
    if (pair.rounds.empty()) return true;  // A pair needs at least one round to have a ratio.
    const bool ends_cycle = pair.rounds.size() % cycle.size() == 0;
    return !testbed.is_interrupted() && !(ends_cycle && rule.has_enough && rule.has_enough(pair.rounds));
  }));
  pair.preparing_ns = start_ns - began_ns;
  pair.measured_ns = testbed.now_ns() - start_ns;
  const int64_t first_cpu_ns = first_worker->cpu_used_ns() - first_cpu_before_ns;
  const int64_t second_cpu_ns = second_worker->cpu_used_ns() - second_cpu_before_ns;
  pair.core_time = testbed.core_time(cores).since(core_time_before, first_cpu_ns + second_cpu_ns);

  pair.a = TRY(summarise_side(sampler.a(), first_cpu_ns, cycle.size() > 1, rule.with_values));
  pair.b = TRY(summarise_side(sampler.b(), second_cpu_ns, cycle.size() > 1, rule.with_values));
  if (b_is_first) std::swap(pair.a, pair.b);
  pair.log_ratio = rule.cost == Cost::time ? per_input(sampler.overall_log_ratio())
                                           : std::log((pair.b.cpu_ns / b.items) / (pair.a.cpu_ns / a.items));
  return pair;
}

}  // namespace opscope
