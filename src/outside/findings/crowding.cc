// Estimates how crowded the cores were, from parallel regions, CPU times and context switches.

#include "outside/findings/crowding.h"

#include <cmath>

#include "outside/analysis/counted_time.h"
#include "outside/machine/machine.h"

namespace opscope::findings {
namespace {

constexpr size_t max_regions = 20'000;

// The parallel regions in the program's own code. Only the first `max_regions` are read, so each site's sums are scaled
// up to the whole time of its row.
std::vector<ParallelPart> program_regions(const FindingContext& context) {
  struct Region {
    const LinkedSpan* span;
    double worked_ns = 0;
    double longest_ns = 0;
  };
  std::map<std::pair<uint32_t, uint32_t>, Region> regions;
  const auto has_links = [](const Lane& lane) { return !lane.linked.empty(); };
  if (std::ranges::none_of(context.trace.lanes, has_links)) return {};
  const CountedTime counted(context.trace, context.counting);
  for (const Lane& lane : context.trace.lanes) {
    const CountedTime::Owner owner = counted.owner_of(lane);
    for (const LinkedSpan& span : lane.linked) {
      if (span.threads < 2 || regions.size() == max_regions) continue;
      if (!counted.leaves_out_runs() || counted.holds(owner, span.start_ns))
        regions[{lane.process, span.link}] = {&span};
    }
  }
  if (regions.empty()) return {};
  for (const Lane& lane : context.trace.lanes) {
    for (const LinkedSpan& task : lane.linked) {
      if (context.trace.sites[task.site].level != Level::task) continue;
      const auto found = regions.find({lane.process, task.link});
      if (found == regions.end()) continue;
      Region& region = found->second;
      if (task.start_ns < region.span->start_ns || task.start_ns > region.span->end_ns()) continue;
      region.worked_ns += static_cast<double>(task.duration_ns);
      region.longest_ns = std::max(region.longest_ns, static_cast<double>(task.duration_ns));
    }
  }
  std::map<uint32_t, std::pair<Parallelism, double>> by_site;
  for (const auto& [link, region] : regions) {
    auto& [sums, elapsed_ns] = by_site[region.span->site];
    elapsed_ns += static_cast<double>(region.span->duration_ns);
    sums.threads = std::max(sums.threads, region.span->threads);
    sums.worked_ns += region.worked_ns;
    sums.mean_task_ns += region.worked_ns / region.span->threads;
    sums.longest_task_ns += region.longest_ns;
  }
  std::vector<ParallelPart> parts;
  for (const Row& row : context.breakdown.rows) {
    const auto found = by_site.find(row.site);
    if (found == by_site.end() || found->second.second <= 0) continue;
    const Parallelism& sums = found->second.first;
    const auto elapsed_ns = static_cast<double>(row.self_ns);
    const double scale = elapsed_ns / found->second.second;
    parts.push_back({&row,
                     {sums.threads, scale * sums.worked_ns, elapsed_ns * sums.threads, scale * sums.mean_task_ns,
                      scale * sums.longest_task_ns}});
  }
  return parts;
}

// Visits the CPU time and context switches of each run. `run` measures them for the whole process, and `record` only
// for the thread that calls the model.
void for_each_sample(const FindingContext& context, const std::function<void(const RunSample&)>& visit) {
  for (const RunSample& sample : selected_samples(context.trace, context.counting)) {
    if (sample.mode == RunMode::unprofiled) visit(sample);
  }
  if (context.trace.measurement) return;
  for (const Run& run : context.trace.runs) {
    const auto usage = run.usage.get();
    if (!usage || !run.counts(context.counting)) continue;
    visit({.duration_ns = run.duration_ns(),
           .cpu_ns = usage->cpu_ns,
           .preemptions = usage->preemptions,
           .waits = usage->waits});
  }
}

// The time of a run in which every operator is at its fastest. A parallel operator needs at most the sum of its tasks,
// because one thread could do them all in that time.
double quiet_run_ns(const FindingContext& context, std::span<const ParallelPart> parts) {
  double spare_ns = 0;
  for (const Row& row : context.breakdown.rows) {
    if (row.level != context.level) continue;
    const double mean_ns = static_cast<double>(row.self_ns) / context.runs;
    const double serial_ns = row.parallel.threads > 0 ? row.parallel.worked_ns / context.runs : mean_ns;
    spare_ns += mean_ns - std::min({mean_ns, serial_ns, context.fastest_ns(row).value_or(mean_ns)});
  }
  for (const ParallelPart& part : parts) {
    if (part.row->level != context.level)
      spare_ns += std::max(part.elapsed_ns() - part.sums.worked_ns, 0.0) / context.runs;
  }
  const double quiet_ns = std::max(static_cast<double>(context.breakdown.profiled_ns) / context.runs - spare_ns, 0.0);
  // Under `run`, all runs on one example do the same work, so the fastest is a limit too. Other runs may differ.
  const std::vector<RunSample> samples = selected_samples(context.trace, context.counting);
  const auto has_first_example = [&](const RunSample& sample) { return sample.example == samples[0].example; };
  const bool are_alike =
      context.trace.measurement && context.latency && std::ranges::all_of(samples, has_first_example);
  return are_alike ? std::min(quiet_ns, static_cast<double>(context.latency->min_ns)) : quiet_ns;
}

void add_samples(Crowding& crowding, const FindingContext& context, int64_t samples, bool of_one_thread) {
  const auto count = static_cast<double>(samples);
  const int sharing = of_one_thread ? 1 : std::max(std::min(crowding.threads, crowding.cores), 1);
  double waiting_for_core_ns = 0;
  crowding.mean_ns = 0;
  for_each_sample(context, [&](const RunSample& sample) {
    const auto duration_ns = static_cast<double>(sample.duration_ns);
    const auto preemptions = static_cast<double>(sample.preemptions);
    crowding.mean_ns += duration_ns / count;
    crowding.thread_cpu_ns += static_cast<double>(sample.cpu_ns) / sharing / count;
    crowding.preemptions += preemptions / count;
    crowding.waits += static_cast<double>(sample.waits) / count;
    // If the thread never slept, all its time off the CPU was lost to other threads or to the hypervisor. If it slept,
    // most of that time may have been voluntary, so only its preemptions count.
    double off_ns = std::max(duration_ns - static_cast<double>(sample.cpu_ns), 0.0);
    if (sample.waits > 0)
      off_ns = sample.preemptions >= sample.waits ? std::min(off_ns, preemptions * time_slice_ns) : 0;
    waiting_for_core_ns += off_ns / count;
    if (of_one_thread ? off_ns > 0.1 * duration_ns : preemptions > 0) ++crowding.disturbed_runs;
  });
  if (of_one_thread) crowding.waiting_for_core_ns = waiting_for_core_ns;
}

// The kernel counts the stalls of the whole cgroup, and some may have been outside the runs, as in loading a recorded
// program's model. So a run's part is limited to the time that its threads were seen to be off their cores.
double throttled_ns_per_run(const FindingContext& context, const Crowding& crowding, bool has_cpu_times) {
  const Trace& trace = context.trace;
  const double share = throttled_share(trace);
  if (share <= 0) return 0;
  if (!has_cpu_times) return share * crowding.mean_ns;
  if (crowding.preemptions == 0 && crowding.waits > 0) return 0;  // The threads left their cores only to sleep.
  // Each run takes a part of the stalls in proportion to its time.
  double all_runs_ns = 0;
  for (const RunSample& sample : trace.samples)
    all_runs_ns += is_warm_up(sample.mode) ? 0 : static_cast<double>(sample.duration_ns);
  for (const Run& run : trace.runs) all_runs_ns += trace.measurement ? 0 : static_cast<double>(run.duration_ns());
  const double stalled_ns = share * static_cast<double>(trace.machine->throttling->elapsed_ns);
  return std::min(stalled_ns * crowding.mean_ns / std::max(all_runs_ns, 1.0),
                  std::max(crowding.mean_ns - crowding.thread_cpu_ns, 0.0));
}

}  // namespace

// The kernel sums the throttled time over the cores. In a throttled period, each busy core either used the quota or was
// stopped, so those two times together show how many cores were busy.
double throttled_share(const Trace& trace) {
  if (!trace.machine || !trace.machine->throttling) return 0;
  const Throttling& throttling = *trace.machine->throttling;
  if (throttling.throttled_periods <= 0 || throttling.period_ns <= 0 || throttling.elapsed_ns <= 0) return 0;
  const auto summed_ns = static_cast<double>(throttling.throttled_ns);
  const double periods_ns =
      static_cast<double>(throttling.throttled_periods) * static_cast<double>(throttling.period_ns);
  const double busy_cores = std::max(1.0, throttling.quota + summed_ns / periods_ns);
  return std::clamp(summed_ns / busy_cores / static_cast<double>(throttling.elapsed_ns), 0.0, 1.0);
}

std::vector<ParallelPart> parallel_parts(const FindingContext& context) {
  std::vector<ParallelPart> parts;
  for (const Row& row : context.breakdown.rows) {
    if (row.level == context.level && row.parallel.threads > 0) parts.push_back({&row, row.parallel});
  }
  return parts.empty() ? program_regions(context) : parts;
}

Crowding crowding_of(const FindingContext& context, std::span<const ParallelPart> parts) {
  const auto& measurement = context.trace.measurement;
  Crowding crowding{.cores = context.trace.machine ? std::max(used_core_count(*context.trace.machine), 0) : 0,
                    .usable_cores = context.trace.machine ? std::max(usable_core_count(*context.trace.machine), 0) : 0,
                    .mean_ns = context.run_ns,
                    .quiet_ns = quiet_run_ns(context, parts)};
  for (const ParallelPart& part : parts)
    crowding.threads = std::max(crowding.threads, static_cast<int>(std::min<uint32_t>(part.sums.threads, INT32_MAX)));
  if (measurement) crowding.threads = measurement->threads;
  if (measurement && measurement->other_load >= 0 && measurement->other_load <= 1)
    crowding.other_load = measurement->other_load;
  int64_t samples = 0;
  for_each_sample(context, [&](const RunSample&) { ++samples; });
  if (samples > 0) add_samples(crowding, context, samples, !measurement || crowding.threads == 1);
  crowding.throttled_ns = throttled_ns_per_run(context, crowding, samples > 0);

  // The measured load of other programs is too low, because the model's threads compete with them for the cores. So a
  // core counts as taken once they use 40% of it.
  const double taken = crowding.other_load.value_or(0) * crowding.cores;
  const int untaken = crowding.cores - static_cast<int>(std::floor(taken + 0.6));
  crowding.free_cores = std::max(std::min(untaken, crowding.usable_cores), 1);
  if (crowding.other_load) {
    crowding.lacks_cores = crowding.threads > crowding.free_cores && crowding.preemptions > 0;
  } else if (crowding.disturbed_runs >= std::max<int64_t>(samples / 4, 3)) {
    crowding.lacks_cores = crowding.threads != 1 && crowding.mean_ns - crowding.throttled_ns > 1.5 * crowding.quiet_ns;
    crowding.free_cores = std::max(std::min(crowding.threads, crowding.usable_cores) / 2, 1);
  }
  crowding.lacks_cores = crowding.lacks_cores || crowding.is_oversubscribed();
  return crowding;
}

}  // namespace opscope::findings
