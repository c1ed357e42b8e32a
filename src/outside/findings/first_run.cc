// Finding: a first run that is much slower than normal warm-up can explain.

#include <fmt/format.h>

#include "common/base/quantile.h"
#include "common/base/units.h"
#include "outside/analysis/sections/slowest.h"
#include "outside/findings/crowding.h"
#include "outside/findings/detectors.h"

namespace opscope::findings {
namespace {

// Runs may differ in ways that shapes do not show, so if a model's work varies, a median needs this many.
constexpr size_t fewest_later_runs = 3;
constexpr double same_work_ratio = 1.25;

// A model's first run, and the later runs that did the same work.
struct FirstRun {
  double ns = 0;
  double usual_ns = 0;
  std::optional<RunUsage> usage;
  uint32_t workload = 0;
  const Run* run = nullptr;  // null unless it was profiled
  RunIndices later;
  int64_t start_ns = 0;
};

std::optional<FirstRun> first_of_samples(const FindingContext& context) {
  const Trace& trace = context.trace;
  const RunSample& first = trace.samples[0];
  std::vector<RunSample> alike;
  for (size_t i = 0; i < trace.samples.size(); ++i) {
    const bool has_its_size = !trace.sample_sizes.empty() && trace.sample_sizes[0] &&
                              trace.sample_sizes[i] == trace.sample_sizes[0] &&
                              trace.sample_workloads[i] == trace.sample_workloads[0];
    if (has_its_size || trace.samples[i].example == first.example) alike.push_back(trace.samples[i]);
  }
  const auto latency = latency_of_samples(alike);
  const uint32_t workload = trace.sample_workloads.empty() ? 0 : trace.sample_workloads[0];
  if (!latency || workload == no_workload) return std::nullopt;
  return FirstRun{static_cast<double>(first.duration_ns),
                  static_cast<double>(*latency->median_ns),
                  RunUsage{0, first.cpu_ns, first.preemptions, first.waits, first.page_faults},
                  workload,
                  nullptr,
                  {},
                  first.start_ns};
}

// Only the first of the selected runs is judged, and only if its model had not run before.
std::optional<FirstRun> first_of_runs(const FindingContext& context) {
  const Trace& trace = context.trace;
  const auto is_selected = [&](const Run& run) { return !run.is_left_out(context.counting); };
  const auto run = std::ranges::find_if(trace.runs, is_selected);
  const auto has_its_model = [&](const Run& other) {
    return trace.sites[other.site].model == trace.sites[run->site].model;
  };
  if (run == trace.runs.end() || std::any_of(trace.runs.begin(), run, has_its_model)) return std::nullopt;

  FirstRun first{static_cast<double>(run->duration_ns()), 0, run->usage.get(), run->workload, &*run, {}, run->start_ns};
  const RunWork work = trace.work_of(*run);
  std::vector<double> times;
  times.reserve(trace.runs.size());
  first.later.reserve(trace.runs.size());
  bool are_all_alike = work.phase.empty();
  for (const Run& other : std::span(run + 1, trace.runs.end())) {
    if (!has_its_model(other)) continue;
    const double amount = trace.work_of(other).amount;
    const bool is_alike = other.workload == run->workload && amount * same_work_ratio >= work.amount &&
                          amount <= work.amount * same_work_ratio;
    are_all_alike = are_all_alike && is_alike;
    if (!is_alike || !other.counts(context.counting)) continue;
    first.later.push_back(trace.index_of(other));
    times.push_back(static_cast<double>(other.duration_ns()));
  }
  if (times.size() < (are_all_alike ? 1 : fewest_later_runs)) return std::nullopt;
  first.usual_ns = median(std::move(times));
  return first;
}

std::optional<FirstRun> first_run_of(const FindingContext& context) {
  const auto& latency = context.latency;
  if (!latency || !latency->first_ns) return std::nullopt;
  if (!context.trace.samples.empty()) return first_of_samples(context);
  if (!context.trace.runs.empty()) return first_of_runs(context);
  return FirstRun{static_cast<double>(*latency->first_ns),
                  static_cast<double>(latency->median_ns.value_or(latency->mean_ns))};
}

// Returns lines of evidence on the operators that took longer in the first run. There are none for a trace of `opscope
// run`, which does not profile its first run.
std::vector<std::string> slower_operators(const FindingContext& context, const FirstRun& first) {
  std::vector<std::string> lines;
  if (first.run == nullptr) return lines;
  std::vector<const Run*> later;
  later.reserve(first.later.size());
  for (const uint32_t index : first.later) later.push_back(&context.trace.runs[index]);
  const SlowRun slow = compared_with(context.trace, context.breakdown, *first.run, std::move(later));
  for (const Growth& growth : slow.grew) {
    lines.push_back(fmt::format("{}: {}, usually {}", growth.name, format_duration(static_cast<double>(growth.self_ns)),
                                format_duration(static_cast<double>(growth.usual_ns))));
  }
  return lines;
}

double compiling_ns_in(const Trace& trace, const FirstRun& first) {
  double ns = 0;
  for (const Compilation& compilation : trace.compilations) {
    const auto offset_ns = static_cast<double>(compilation.start_ns - first.start_ns);
    if (offset_ns >= 0 && offset_ns < first.ns) ns += static_cast<double>(compilation.duration_ns);
  }
  return ns;
}

}  // namespace

uint32_t workload_of_first_run(const FindingContext& context) { return first_run_of(context)->workload; }

std::optional<Problem> slow_first_run(const FindingContext& context) {
  const auto first = first_run_of(context);
  if (!first) return std::nullopt;
  const double first_ns = first->ns;
  const double usual_ns = std::max(first->usual_ns, 1.0);

  // Subtract the time during which other programs held the core.
  const std::optional<RunUsage>& usage = first->usage;
  double own_ns = first_ns;
  if (usage && usage->preemptions > 0) {
    const double off_ns = std::max(first_ns - static_cast<double>(usage->cpu_ns), 0.0);
    const double slices_ns = time_slice_ns * static_cast<double>(usage->preemptions);
    // A new pool's threads may all start on one core and take turns spinning. The CPU time then hides the delay, so it
    // is estimated from the number of preemptions.
    const auto& measurement = context.trace.measurement;
    const bool has_pool = measurement ? measurement->threads > 1 : !parallel_parts(context).empty();
    own_ns -= has_pool ? slices_ns : (usage->waits == 0 ? off_ns : std::min(off_ns, slices_ns));
  }
  // Every first run is somewhat slower, because it takes page faults and fills the caches.
  const double normal_extra_ns = context.runtime.advice.warms_up_slowly ? 50e6 : 5e6;
  const double extra_ns = own_ns - usual_ns;
  const bool is_slow =
      (own_ns >= 10 * usual_ns && extra_ns >= normal_extra_ns) || (own_ns >= 4 * usual_ns && extra_ns >= 100e6);
  if (!is_slow) return std::nullopt;

  std::vector<std::string> evidence = {
      fmt::format("it took {}, and a usual run takes {}", format_duration(first_ns), format_duration(usual_ns))};
  if (const double compiling_ns = compiling_ns_in(context.trace, *first); compiling_ns > 0)
    evidence.push_back(fmt::format("{} of it is compiling", format_duration(compiling_ns)));
  if (usage) {
    evidence.push_back(fmt::format("{} of CPU time, {}, {}", format_duration(static_cast<double>(usage->cpu_ns)),
                                   plural(usage->page_faults, "page fault"), plural(usage->waits, "wait")));
  }
  return Problem{.message = fmt::format("The first run takes {:.0f} times as long as the others", first_ns / usual_ns),
                 .evidence = joined(evidence, slower_operators(context, *first)),
                 .fix = fmt::format("warm up: call {} once at start-up, on inputs of the real shapes",
                                    context.runtime.advice.fixes.call_of_model),
                 .saving_ns = first_ns - usual_ns,
                 .measured = true,
                 .is_paid_once = true};
}

}  // namespace opscope::findings
