#include "outside/findings/slowdown.h"

#include <cmath>
#include <map>
#include <tuple>

#include "common/base/quantile.h"
#include "common/base/units.h"

namespace opscope::findings {
namespace {

constexpr double least_slowdown = 1.1;
constexpr double shortest_measurement_ns = second_ns;
constexpr double early_share = 0.1;
constexpr double longest_early_ns = 2 * second_ns;  // A processor may keep its top speed for only a few seconds.
constexpr double late_share = 0.2;
constexpr size_t fewest_runs_in_stretch = 6;
constexpr size_t parts_of_late_stretch = 3;

// Runs with equal keys did the same work. It holds a workload, a size, and an example or an amount of work.
using WorkKey = std::tuple<uint32_t, int64_t, int64_t>;

struct TimedRun {
  double start_ns;
  double ns;
  double cpu_ns;  // 0 if unknown
  WorkKey work;
};

// The runs that the latency is taken from, in order. They exclude the warm-up.
std::vector<TimedRun> timed_runs(const FindingContext& context) {
  std::vector<TimedRun> runs;
  const auto add = [&](int64_t start_ns, int64_t ns, int64_t cpu_ns, const WorkKey& work) {
    if (ns > 0)
      runs.push_back({static_cast<double>(start_ns), static_cast<double>(ns), static_cast<double>(cpu_ns), work});
  };
  for (const RunSample& sample : selected_samples(context.trace, context.counting)) {
    if (sample.mode == RunMode::unprofiled)
      add(sample.start_ns, sample.duration_ns, sample.cpu_ns, {0, 0, sample.example});
  }
  for (const Run& run : context.trace.runs) {
    if (context.trace.measurement || run.warm_up || !run.counts(context.counting)) continue;
    const int64_t work_in_steps_of_2_percent = std::llround(std::log1p(run.work) / 0.02);
    add(run.start_ns, run.duration_ns(), run.usage ? run.usage->cpu_ns : 0,
        {run.workload, run.size.value_or(0), work_in_steps_of_2_percent});
  }
  std::ranges::stable_sort(runs, {}, &TimedRun::start_ns);
  return runs;
}

// For each late run, its time over that of the median early run with the same work, if there is one.
std::vector<double> ratios_to_early(std::span<const TimedRun> early, std::span<const TimedRun> late,
                                    double TimedRun::* time) {
  std::map<WorkKey, std::vector<double>> early_times;
  for (const TimedRun& run : early) early_times[run.work].push_back(run.*time);
  std::map<WorkKey, double> usual;
  for (auto& [work, times] : early_times) usual[work] = median(std::move(times));
  std::vector<double> ratios;
  for (const TimedRun& run : late) {
    const auto found = usual.find(run.work);
    if (found != usual.end() && found->second > 0) ratios.push_back(run.*time / found->second);
  }
  return ratios;
}

// Whether each part of the series shows at least half of the slowdown. A burst of slow runs does not.
bool lasts(const std::vector<double>& ratios, double slowdown) {
  const auto border = [&](size_t part) {
    return ratios.begin() + static_cast<ptrdiff_t>(part * ratios.size() / parts_of_late_stretch);
  };
  for (size_t part = 0; part < parts_of_late_stretch; ++part) {
    if (median({border(part), border(part + 1)}) < std::sqrt(slowdown)) return false;
  }
  return true;
}

Stretch stretch_of(std::span<const TimedRun> runs, double run_ns) {
  return {runs.front().start_ns, runs.back().start_ns + runs.back().ns, run_ns};
}

}  // namespace

std::optional<Slowdown> lasting_slowdown(const FindingContext& context) {
  const std::vector<TimedRun> runs = timed_runs(context);
  if (runs.empty()) return std::nullopt;
  const double whole_ns = runs.back().start_ns - runs.front().start_ns;
  const auto runs_before = [&](double ns) {
    const auto next = std::ranges::lower_bound(runs, runs.front().start_ns + ns, {}, &TimedRun::start_ns);
    return static_cast<size_t>(next - runs.begin());
  };
  const size_t early_runs =
      std::max(runs_before(std::min(early_share * whole_ns, longest_early_ns)), fewest_runs_in_stretch);
  const size_t late_runs = std::max(runs.size() - runs_before((1 - late_share) * whole_ns), fewest_runs_in_stretch);
  if (whole_ns < shortest_measurement_ns || early_runs + late_runs > runs.size()) return std::nullopt;
  const auto early = std::span(runs).first(early_runs);
  const auto late = std::span(runs).last(late_runs);

  const std::vector<double> ratios = ratios_to_early(early, late, &TimedRun::ns);
  if (ratios.size() < fewest_runs_in_stretch) return std::nullopt;
  const double slowdown = median(ratios);
  if (slowdown < least_slowdown || !lasts(ratios, slowdown)) return std::nullopt;
  // A slower core needs more CPU time for the same work. Waiting for other programs or for a quota takes none.
  const std::vector<double> cpu_ratios = ratios_to_early(early, late, &TimedRun::cpu_ns);
  const double on_core = cpu_ratios.empty() ? slowdown : std::min(median(cpu_ratios), slowdown);
  if (on_core < std::max(least_slowdown, std::sqrt(slowdown))) return std::nullopt;

  std::vector<double> early_times;
  for (const TimedRun& run : early) early_times.push_back(run.ns);
  const double early_ns = median(std::move(early_times));
  return Slowdown{stretch_of(early, early_ns), stretch_of(late, early_ns * slowdown), on_core};
}

}  // namespace opscope::findings
