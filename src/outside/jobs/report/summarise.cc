#include "outside/jobs/report/summarise.h"

#include "common/base/units.h"
#include "outside/analysis/code/sampled_code.h"
#include "outside/analysis/memory/heap_use.h"
#include "outside/jobs/report/launch_warnings.h"
#include "outside/jobs/report/warnings.h"

namespace opscope {
namespace {

std::vector<std::string> watched_runtimes(const Trace& trace) {
  std::vector<std::string> names;
  for (const ProbeStatus& status : trace.probes) {
    if (status.refusal.empty() && std::ranges::count(names, status.runtime) == 0) names.push_back(status.runtime);
  }
  for (const Device& device : trace.devices) {
    if (std::ranges::count(names, device.backend) == 0) names.push_back(device.backend);
  }
  return names;
}

void add_code_and_heap(Breakdown& breakdown, const Trace& trace, Counting counting) {
  add_sampled_code(breakdown, trace, counting);
  add_heap_use(breakdown, trace, counting);
  if ((!breakdown.sampling && !breakdown.heap) || !breakdown.inside_runs) return;
  Breakdown inside = *breakdown.inside_runs;
  add_code_and_heap(inside, trace, Counting::all_runs);
  breakdown.inside_runs = std::make_shared<const Breakdown>(std::move(inside));
}

}  // namespace

Profile summarise(const Trace& trace, Counting counting, size_t slowest) {
  // The spans between runs belong to no workload.
  if (trace.selected && counting == Counting::all_spans) counting = Counting::all_runs;
  Profile profile{.source = trace.source,
                  .measurement = trace.measurement,
                  .recording = trace.recording,
                  .runtimes = watched_runtimes(trace),
                  .machine = trace.machine,
                  .selection = selection_of(trace),
                  .latency = latency_of(trace, counting),
                  .models = runs_by_model(trace, counting),
                  .breakdown = break_down_with_runs_apart(trace, counting),
                  .tensors = trace.recording ? std::nullopt : tensor_memory(trace)};
  add_code_and_heap(profile.breakdown, trace, counting);
  profile.resident = resident_use(trace);
  profile.between_runs = between_runs(trace, counting);
  profile.blocks = blocks_of(profile.breakdown.of_runs());
  profile.workloads = workload_use(trace, profile.breakdown.of_runs(), counting);
  profile.generation = generation_of(trace, profile.breakdown, counting);
  profile.devices = device_use(trace, counting);
  profile.cluster_runs = runs_by_cluster(trace);
  profile.ranks = rank_use(trace, counting);
  profile.conditions = conditions_of(trace, counting);
  profile.gpu_metrics = trace.gpu_metrics;
  // A run from before a flight recorder's window may have called operators that have no row in the window.
  if (slowest > 0 && trace.lifetime) {
    profile.slowest = slowest_runs(trace, break_down(trace, Counting::all_runs), slowest, counting);
  } else if (slowest > 0) {
    profile.slowest = slowest_runs(trace, profile.breakdown, slowest, counting);
  }
  const Breakdown& of_runs = profile.breakdown.of_runs();
  const LaunchCounts launches = count_launches(trace, counting);
  profile.findings =
      profile.breakdown.inside_runs
          ? findings_of(trace, of_runs, profile.latency, device_use(trace, Counting::all_runs),
                        count_launches(trace, Counting::all_runs), Counting::all_runs, profile.workloads)
          : findings_of(trace, of_runs, profile.latency, profile.devices, launches, counting, profile.workloads);
  add_sampled_parallelism(profile.breakdown);
  profile.warnings = warnings_of(trace, of_runs);
  for (const DeviceUse& use : profile.devices) {
    if (use.skew_ns > 0)
      profile.warnings.push_back(
          Warning{"clock-skew", fmt::format("the clock of {} is skewed: work seems to start up to {} before its launch",
                                            use.device.name, format_duration(static_cast<double>(use.skew_ns)))});
  }
  append(profile.warnings, launch_warnings(trace, launches));
  // This comes last, because the findings compare the rows with the latency of the same runs.
  if (trace.lifetime && !trace.selected) {
    profile.lifetime = trace.lifetime;
    profile.latency = latency_of(trace.lifetime->all);
    profile.models = runs_by_model(trace, *trace.lifetime);
  }
  return profile;
}

}  // namespace opscope
