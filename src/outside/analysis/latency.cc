#include "outside/analysis/latency.h"

#include <cmath>
#include <numeric>

#include "common/base/quantile.h"

namespace opscope {
namespace {

constexpr int64_t least_runs_for_p90 = 10;
constexpr int64_t least_runs_for_p99 = 100;

Latency statistics_of(std::vector<double>& times) {
  const auto at = [&](double fraction) -> int64_t { return std::llround(quantile_in_place(times, fraction)); };
  Latency latency{
      .runs = std::ssize(times),
      .median_ns = at(0.5),
      .mean_ns = std::llround(std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size())),
      .min_ns = at(0),
      .max_ns = at(1)};
  if (latency.runs >= least_runs_for_p90) latency.p90_ns = at(0.9);
  if (latency.runs >= least_runs_for_p99) latency.p99_ns = at(0.99);
  return latency;
}

Pacing pacing_of(std::span<const RunSample> samples, int64_t period_ns) {
  Pacing pacing{period_ns};
  std::vector<double> times;
  for (const RunSample& sample : samples) {
    if (sample.mode == RunMode::unprofiled) times.push_back(static_cast<double>(sample.duration_ns));
    pacing.longest_wait_ns = std::max(pacing.longest_wait_ns, sample.late_ns);
  }
  pacing.service_ns = std::llround(median(std::move(times)));
  return pacing;
}

}  // namespace

RunIndices indices_of_all_runs(const Trace& trace) {
  RunIndices indices(trace.runs.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::optional<Latency> latency_of_runs(const Trace& trace, const RunIndices& runs, Counting counting) {
  std::vector<double> times;
  times.reserve(runs.size());
  for (const uint32_t index : runs) {
    const Run& run = trace.runs[index];
    if (run.counts(counting)) times.push_back(static_cast<double>(run.end_ns - run.start_ns));
  }
  if (times.empty()) return std::nullopt;
  Latency latency = statistics_of(times);
  latency.profiled = true;
  // The first of `runs` is not the model's first run if recording began late. Nor is it under `opscope run`, which
  // never profiles the first run.
  const bool has_first_run = trace.recording ? trace.recording->delay_ns == 0 && !trace.lifetime : trace.probes.empty();
  const auto is_selected = [&](uint32_t index) { return !trace.runs[index].is_left_out(counting); };
  const Run* first = &trace.runs[*std::ranges::find_if(runs, is_selected)];
  const auto model_of = [&](const Run& run) { return trace.sites[run.site].model; };
  const bool starts_model =
      first->warm_up || std::ranges::find(trace.runs, model_of(*first), model_of)->start_ns == first->start_ns;
  if (has_first_run && starts_model && !first->is_chosen) latency.first_ns = first->duration_ns();
  return latency;
}

std::optional<Latency> latency_of(const LifetimeRuns& life) {
  if (life.runs <= 0) return std::nullopt;
  return Latency{.runs = life.runs,
                 .profiled = true,
                 .median_ns = life.median_ns,
                 .mean_ns = life.mean_ns,
                 .min_ns = life.min_ns,
                 .max_ns = life.max_ns,
                 .p90_ns = life.runs >= least_runs_for_p90 ? std::optional(life.p90_ns) : std::nullopt,
                 .p99_ns = life.runs >= least_runs_for_p99 ? std::optional(life.p99_ns) : std::nullopt};
}

std::optional<Latency> latency_of_samples(std::span<const RunSample> samples) {
  std::vector<double> times;
  double cpu_ns = 0;
  for (const RunSample& sample : samples) {
    if (sample.mode != RunMode::unprofiled) continue;
    times.push_back(static_cast<double>(sample.latency_ns()));
    cpu_ns += static_cast<double>(sample.cpu_ns);
  }
  if (times.empty()) return std::nullopt;
  Latency latency = statistics_of(times);
  latency.cpu_ns = std::llround(cpu_ns / static_cast<double>(times.size()));
  return latency;
}

std::vector<RunSample> selected_samples(const Trace& trace, Counting counting) {
  if (trace.selected && trace.selected->run) return {};
  const auto workload = trace.selected ? trace.selected->workload : counting.workload;
  if (!workload) return trace.samples;
  std::vector<RunSample> samples;
  for (size_t i = 0; i < trace.sample_workloads.size(); ++i) {
    if (trace.sample_workloads[i] == *workload) samples.push_back(trace.samples[i]);
  }
  return samples;
}

std::optional<Latency> latency_of(const Trace& trace, Counting counting) {
  return latency_of(trace, indices_of_all_runs(trace), selected_samples(trace, counting), counting);
}

std::optional<Latency> latency_of(const Trace& trace, const RunIndices& runs, std::span<const RunSample> samples,
                                  Counting counting) {
  auto latency = latency_of_samples(samples);
  if (latency && trace.measurement && trace.measurement->period_ns > 0)
    latency->pacing = pacing_of(samples, trace.measurement->period_ns);
  if (!latency) latency = latency_of_runs(trace, runs, counting);
  if (const auto& stated = trace.stated; !latency && stated && stated->mean_ns) {
    latency = {.runs = stated->timed_runs.value_or(0),
               .profiled = true,
               .median_ns = stated->median_ns,
               .mean_ns = *stated->mean_ns,
               .min_ns = stated->min_ns.value_or(*stated->mean_ns),
               .max_ns = stated->max_ns.value_or(*stated->mean_ns),
               .first_ns = stated->first_ns};
  }
  if (!latency) return std::nullopt;
  if (!samples.empty() && samples[0].start_ns == trace.samples[0].start_ns) latency->first_ns = samples[0].duration_ns;
  latency->load_ns = trace.load_ns;
  return latency;
}

}  // namespace opscope
