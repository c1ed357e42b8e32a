#include "outside/jobs/compare/compare_saved.h"

#include <cmath>
#include <map>

#include "common/base/quantile.h"
#include "outside/machine/machine.h"

namespace opscope {
namespace {

// The chance that an interval misses the true ratio.
constexpr double miss_chance = 0.05;

// Two processes that run the same model can differ by this factor, however many runs each makes. A saved profile covers
// only one process, so the ratio's interval is widened by this factor.
constexpr double process_bias = 1.02;

using Times = std::vector<double>;

Ratio ratio_of(const Times& a, const Times& b, double error_rate) {
  Ratio ratio = estimate_unpaired_ratio(a, b, error_rate);
  if (ratio.low && ratio.high) ratio = {ratio.estimate, *ratio.low / process_bias, *ratio.high * process_bias};
  return ratio;
}

// The times of the trace's unprofiled runs, or of its profiled runs if it has no others.
Times run_times(const Trace& trace) {
  Times times;
  for (const RunSample& sample : trace.samples) {
    if (sample.mode == RunMode::unprofiled) times.push_back(static_cast<double>(sample.latency_ns()));
  }
  for (const Run& run : times.empty() ? trace.runs : std::span<const Run>()) {
    if (!run.warm_up) times.push_back(static_cast<double>(run.end_ns - run.start_ns));
  }
  for (double& time : times) time = std::max(time, 1.0);
  return times;
}

// The time of an iteration in each repetition, by benchmark.
std::map<std::string, Times> repetitions(const Trace& trace) {
  constexpr double least_ns = 1e-3;  // a loop that the compiler removed takes no time
  std::map<std::string, Times> by_name;
  for (const Summary& summary : trace.summaries)
    by_name[trace.sites[summary.site].name].push_back(
        std::max(summary.total_ns / static_cast<double>(summary.calls), least_ns));
  return by_name;
}

// The geometric mean over the benchmarks, once for each repetition that they all have.
Times geometric_means(const std::vector<const Times*>& benchmarks) {
  Times means(std::ranges::min(benchmarks, {}, &Times::size)->size());
  for (size_t i = 0; i < means.size(); ++i) {
    for (const Times* times : benchmarks) means[i] += std::log((*times)[i]) / static_cast<double>(benchmarks.size());
    means[i] = std::exp(means[i]);
  }
  return means;
}

Result<> compare_benchmarks(const Trace& a, const Trace& b, Difference& found) {
  const auto in_a = repetitions(a);
  const auto in_b = repetitions(b);
  const auto shared = std::ranges::count_if(in_a, [&](const auto& entry) { return in_b.contains(entry.first); });
  if (shared == 0)
    return fail(ErrorId::mismatch, fmt::format("{} and {} have no benchmark in common", found.a.name, found.b.name),
                "give two runs of the same benchmarks");
  std::vector<const Times*> a_shared;
  std::vector<const Times*> b_shared;
  for (const auto& [name, times] : in_a) {
    LayerChange& change =
        found.layers.emplace_back(LayerChange{.name = name, .a_layers = {name}, .a_ns = std::llround(median(times))});
    const auto other = in_b.find(name);
    if (other == in_b.end()) continue;
    change.b_layers = {name};
    change.b_ns = std::llround(median(other->second));
    // Without this Bonferroni correction, one unchanged benchmark in twenty would seem to have changed.
    change.ratio = ratio_of(times, other->second, miss_chance / static_cast<double>(shared));
    found.difference_ns += change.change_ns();
    a_shared.push_back(&times);
    b_shared.push_back(&other->second);
  }
  for (const auto& [name, times] : in_b) {
    if (!in_a.contains(name))
      found.layers.push_back({.name = name, .b_layers = {name}, .b_ns = std::llround(median(times))});
  }
  std::ranges::stable_sort(found.layers, std::greater(), [](const LayerChange& change) {
    return change.ratio ? std::abs(std::log(change.ratio->estimate)) : -1;
  });
  found.of_benchmarks = true;
  found.ratio = ratio_of(geometric_means(a_shared), geometric_means(b_shared), miss_chance);
  if (std::ranges::any_of(found.layers, [](const LayerChange& change) { return change.ratio && !change.ratio->low; }))
    found.warnings.push_back(Warning{
        "too-few-samples",
        "there are too few repetitions for each benchmark to have an interval; try --benchmark_repetitions=10"});
  return {};
}

Result<> compare_profiles(const Trace& a, const Trace& b, Difference& found) {
  const std::array times = {run_times(a), run_times(b)};
  const bool has_runs = !times[0].empty() && !times[1].empty();
  const std::array models = timed_models(a, b);
  std::array<double, 2> whole_ns{};
  std::array<double, 2> scales = {1, 1};
  for (const size_t i : {0, 1}) {
    const ComparedSide& side = i == 0 ? found.a : found.b;
    whole_ns[i] =
        side.latency ? static_cast<double>(side.latency->median_ns.value_or(side.latency->mean_ns)) : models[i].run_ns;
    if (side.latency && side.measurement && ran_on_several_shapes(*side.measurement))
      whole_ns[i] = static_cast<double>(side.latency->mean_ns);
    if (whole_ns[i] <= 0)
      return fail(ErrorId::bad_profile, fmt::format("{}: it has no times", side.name), "record it again");
    if (side.latency && !side.latency->profiled && models[i].run_ns > 0) scales[i] = whole_ns[i] / models[i].run_ns;
    if (models[i].runs == 0 && !side.latency)
      found.warnings.push_back(Warning{
          "no-runs", fmt::format("{} marks no runs, so its times are totals of however many it had", side.name)});
  }
  found.ratio = has_runs ? ratio_of(times[0], times[1], miss_chance) : Ratio{whole_ns[1] / whole_ns[0]};
  found.difference_ns = std::llround(whole_ns[1] - whole_ns[0]);
  found.layers = layer_changes(models[0], scales[0], models[1], scales[1], align(models[0], models[1]));
  drop_layers_of_one_side(found);
  if (!found.ratio.low)
    found.warnings.push_back(Warning{"too-few-samples", "an interval needs the times of four or more runs a side"});
  if (found.a.latency && found.b.latency && found.a.latency->profiled != found.b.latency->profiled)
    found.warnings.push_back(Warning{"one-side-profiled", fmt::format("only {}'s times include a profiler's overhead",
                                                                      found.a.latency->profiled ? "A" : "B")});
  return {};
}

ComparedSide saved_side(const SavedSide& saved, Warnings& warnings) {
  const Trace& trace = saved.trace;
  if (!trace.source.complete || trace.source.dropped > 0 || trace.source.invalid > 0)
    warnings.push_back(
        Warning{"incomplete", fmt::format("{} is incomplete or damaged; opscope report says how", saved.name)});
  if (trace.failed_runs > 0) {
    warnings.push_back(
        Warning{"failed-runs",
                fmt::format("in {}, {} of a model returned an error or raised; only the other calls are compared",
                            saved.name, plural(trace.failed_runs, "call"))});
  }
  return {saved.name, trace.source.format, trace.measurement, latency_of(trace, Counting::steady_runs),
          trace.machine && trace.measurement ? confinement_of(*trace.machine) : std::nullopt};
}

void warn_if_machines_differ(Warnings& warnings, const Machine& a, const Machine& b) {
  // An older trace does not store its quota, so a missing one proves no difference. Nor does one above the cores.
  const auto limit_of = [](const Machine& machine) {
    return std::min<double>(*machine.cpu_quota, used_core_count(machine));
  };
  if (a.processor != b.processor) {
    warnings.push_back(
        Warning{"different-machines", fmt::format("A ran on {}, and B on {}", a.processor, b.processor)});
  } else if (a.cpu_quota && b.cpu_quota && limit_of(a) != limit_of(b)) {
    warnings.push_back(Warning{"different-machines", fmt::format("A had {}, and B had {}", describe_usable_cores(a),
                                                                 describe_usable_cores(b))});
  }
}

struct SeenLayers {
  int64_t count = 0;
  int64_t products = 0;
  int64_t ns = 0;
};

SeenLayers seen_layers(std::span<const LayerChange> layers, std::optional<int64_t> LayerChange::* side_ns) {
  SeenLayers seen;
  for (const LayerChange& layer : layers) {
    if (const std::optional<int64_t> ns = layer.*side_ns)
      seen = {seen.count + 1, seen.products + (has_macs(layer.kind) ? 1 : 0), add(seen.ns, *ns)};
  }
  return seen;
}

}  // namespace

void drop_layers_of_one_side(Difference& found) {
  const SeenLayers a = seen_layers(found.layers, &LayerChange::a_ns);
  const SeenLayers b = seen_layers(found.layers, &LayerChange::b_ns);
  for (const auto& [letter, own, other, side] : {std::tuple("A", a, b, &found.a), std::tuple("B", b, a, &found.b)}) {
    const bool hides_products =
        2 * own.products < other.products && side->latency && 2 * own.ns < side->latency->mean_ns;
    if (other.count == 0 || (own.count > 0 && !hides_products)) continue;
    const std::string cause = own.count == 0
                                  ? fmt::format("the runs of {} call no operator", letter)
                                  : fmt::format("most of {}'s time is in no operator that its runtime reports", letter);
    found.layers.clear();
    found.warnings.push_back(Warning{"no-layers", "the layers are unknown: " + cause});
    return;
  }
}

Result<Difference> compare_saved(const SavedSide& a, const SavedSide& b, double margin) {
  Difference found{
      .warnings = {Warning{"uncontrolled-drift",
                           "drift between the two recordings is not controlled: the machine may have been faster "
                           "for one; to be sure, compare the models themselves"}}};
  for (const SavedSide* side : {&a, &b}) {
    if (side->trace.failed_runs > 0 && side->trace.runs.empty())
      return fail(ErrorId::bad_profile,
                  fmt::format("{}: every call of its model returned an error or raised", side->name),
                  "mend the program, and record it again");
  }
  found.a = saved_side(a, found.warnings);
  found.b = saved_side(b, found.warnings);
  if (a.trace.machine && b.trace.machine) warn_if_machines_differ(found.warnings, *a.trace.machine, *b.trace.machine);
  const bool a_is_benchmark = found.a.format == "gbench";
  if (a_is_benchmark != (found.b.format == "gbench")) {
    return fail(ErrorId::mismatch,
                fmt::format("{} is Google Benchmark's file, and {} is not", (a_is_benchmark ? a : b).name,
                            (a_is_benchmark ? b : a).name),
                "compare it with another of Google Benchmark's");
  }
  TRY(a_is_benchmark ? compare_benchmarks(a.trace, b.trace, found) : compare_profiles(a.trace, b.trace, found));
  found.verdict = verdict_of(found.ratio, margin);
  return found;
}

}  // namespace opscope
