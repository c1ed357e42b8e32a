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

// The runs that the latency is taken from, in order. They exclude the warm-up. There may be millions, so only their
// indices are kept.
class TimedRuns {
 public:
  explicit TimedRuns(const FindingContext& context)
      : trace_(context.trace), samples_(selected_samples(trace_, context.counting)) {
    std::erase_if(samples_, [](const RunSample& sample) {
      return sample.mode != RunMode::unprofiled || sample.duration_ns <= 0;
    });
    order_.reserve(samples_.size() + trace_.runs.size());
    for (uint32_t i = 0; i < samples_.size(); ++i) order_.push_back(i);
    for (const Run& run : trace_.runs) {
      if (!trace_.measurement && !run.warm_up && run.counts(context.counting) && run.duration_ns() > 0)
        order_.push_back(samples_.size() + trace_.index_of(run));
    }
    if (!samples_.empty()) std::ranges::stable_sort(order_, {}, [&](uint32_t index) { return at(index).start_ns; });
  }

  std::span<const uint32_t> order() const { return order_; }

  // The indices of the samples come before those of the trace's runs.
  TimedRun at(uint32_t index) const {
    if (index < samples_.size()) {
      const RunSample& sample = samples_[index];
      return timed(sample.start_ns, sample.duration_ns, sample.cpu_ns, {0, 0, sample.example});
    }
    const Run& run = trace_.runs[index - samples_.size()];
    const RunWork work = trace_.work_of(run);
    const int64_t work_in_steps_of_2_percent = std::llround(std::log1p(work.amount) / 0.02);
    return timed(run.start_ns, run.duration_ns(), run.usage.get().value_or(RunUsage()).cpu_ns,
                 {run.workload, work.size.value_or(0), work_in_steps_of_2_percent});
  }

 private:
  static TimedRun timed(int64_t start_ns, int64_t ns, int64_t cpu_ns, const WorkKey& work) {
    return {static_cast<double>(start_ns), static_cast<double>(ns), static_cast<double>(cpu_ns), work};
  }

  const Trace& trace_;
  std::vector<RunSample> samples_;
  std::vector<uint32_t> order_;
};

// For each late run, its time over that of the median early run with the same work, if there is one.
std::vector<double> ratios_to_early(const TimedRuns& runs, std::span<const uint32_t> early,
                                    std::span<const uint32_t> late, double TimedRun::* time) {
  std::map<WorkKey, std::vector<double>> early_times;
  for (const uint32_t index : early) {
    const TimedRun run = runs.at(index);
    early_times[run.work].push_back(run.*time);
  }
  std::map<WorkKey, double> usual;
  for (auto& [work, times] : early_times) usual[work] = median(std::move(times));
  std::vector<double> ratios;
  for (const uint32_t index : late) {
    const TimedRun run = runs.at(index);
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

Stretch stretch_of(const TimedRuns& runs, std::span<const uint32_t> part, double run_ns) {
  const TimedRun last = runs.at(part.back());
  return {runs.at(part.front()).start_ns, last.start_ns + last.ns, run_ns};
}

}  // namespace

std::optional<Slowdown> lasting_slowdown(const FindingContext& context) {
  const TimedRuns timed(context);
  const std::span<const uint32_t> runs = timed.order();
  if (runs.empty()) return std::nullopt;
  const auto start_of = [&](uint32_t index) { return timed.at(index).start_ns; };
  const double whole_ns = start_of(runs.back()) - start_of(runs.front());
  const auto runs_before = [&](double ns) {
    const auto next = std::ranges::lower_bound(runs, start_of(runs.front()) + ns, {}, start_of);
    return static_cast<size_t>(next - runs.begin());
  };
  const size_t early_runs =
      std::max(runs_before(std::min(early_share * whole_ns, longest_early_ns)), fewest_runs_in_stretch);
  const size_t late_runs = std::max(runs.size() - runs_before((1 - late_share) * whole_ns), fewest_runs_in_stretch);
  if (whole_ns < shortest_measurement_ns || early_runs + late_runs > runs.size()) return std::nullopt;
  const auto early = runs.first(early_runs);
  const auto late = runs.last(late_runs);

  const std::vector<double> ratios = ratios_to_early(timed, early, late, &TimedRun::ns);
  if (ratios.size() < fewest_runs_in_stretch) return std::nullopt;
  const double slowdown = median(ratios);
  if (slowdown < least_slowdown || !lasts(ratios, slowdown)) return std::nullopt;
  // A slower core needs more CPU time for the same work. Waiting for other programs or for a quota takes none.
  const std::vector<double> cpu_ratios = ratios_to_early(timed, early, late, &TimedRun::cpu_ns);
  const double on_core = cpu_ratios.empty() ? slowdown : std::min(median(cpu_ratios), slowdown);
  if (on_core < std::max(least_slowdown, std::sqrt(slowdown))) return std::nullopt;

  std::vector<double> early_times;
  for (const uint32_t index : early) early_times.push_back(timed.at(index).ns);
  const double early_ns = median(std::move(early_times));
  return Slowdown{stretch_of(timed, early, early_ns), stretch_of(timed, late, early_ns * slowdown), on_core};
}

}  // namespace opscope::findings
