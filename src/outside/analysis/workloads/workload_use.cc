#include "outside/analysis/workloads/workload_use.h"

#include <cmath>

#include "common/base/quantile.h"
#include "outside/analysis/counted_time.h"
#include "outside/analysis/models.h"
#include "outside/analysis/workloads/workload_macs.h"

namespace opscope {
namespace {

using TimesBySize = std::map<int64_t, std::vector<double>>;

// The selected runs and samples of one workload.
struct WorkloadMembers {
  RunIndices runs;  // with the warm-up
  std::vector<RunSample> samples;
  int64_t counted_runs = 0;
  int64_t profiled_ns = 0;
  TimesBySize profiled;
  TimesBySize unprofiled;
};

std::vector<WorkloadMembers> members_of_workloads(const Trace& trace, Counting counting) {
  std::vector<WorkloadMembers> all(trace.workloads.size());
  std::vector<size_t> sizes(all.size());
  for (const Run& run : trace.runs) sizes[run.workload] += run.is_left_out(counting) ? 0 : 1;
  for (size_t i = 0; i < all.size(); ++i) all[i].runs.reserve(sizes[i]);
  std::map<CountedTime::Owner, int64_t> counted_until;  // Where a thread's runs overlap, the time counts only once.
  for (const Run& run : trace.runs) {
    if (run.is_left_out(counting)) continue;
    WorkloadMembers& members = all[run.workload];
    members.runs.push_back(trace.index_of(run));
    if (!run.counts(counting)) continue;
    ++members.counted_runs;
    int64_t& until = counted_until.try_emplace(CountedTime::owner_of_run(run), run.start_ns).first->second;
    const int64_t from = std::max(until, run.start_ns);
    until = std::max(until, run.end_ns);
    members.profiled_ns = add(members.profiled_ns, until - from);
    if (const auto size = trace.work_of(run).size)
      members.profiled[*size].push_back(static_cast<double>(run.duration_ns()));
  }
  if (trace.selected && trace.selected->run) return all;
  for (size_t i = 0; i < trace.sample_workloads.size(); ++i) {
    if (trace.sample_workloads[i] == no_workload) continue;
    const RunSample& sample = trace.samples[i];
    WorkloadMembers& members = all[trace.sample_workloads[i]];
    members.samples.push_back(sample);
    if (const auto size = trace.sample_sizes[i]; size && sample.mode == RunMode::unprofiled)
      members.unprofiled[*size].push_back(static_cast<double>(sample.latency_ns()));
  }
  return all;
}

// Each bin holds the same number of distinct sizes, give or take one.
std::vector<SizeLatency> binned(const TimesBySize& times, size_t most_bins) {
  std::vector<SizeLatency> bins;
  const size_t count = std::min(times.size(), most_bins);
  auto next = times.begin();
  for (size_t taken = 0; bins.size() < count;) {
    SizeLatency& bin = bins.emplace_back(SizeLatency{.min_size = next->first});
    std::vector<double> own;
    for (; taken < bins.size() * times.size() / count; ++taken, ++next) {
      bin.max_size = next->first;
      own.insert(own.end(), next->second.begin(), next->second.end());
    }
    bin.runs = std::ssize(own);
    bin.median_ns = std::llround(median(std::move(own)));
  }
  return bins;
}

}  // namespace

std::vector<WorkloadUse> workload_use(const Trace& trace, const Breakdown& whole, Counting counting) {
  if (trace.workloads.empty() || whole.runs == 0) return {};
  std::vector<WorkloadMembers> all = members_of_workloads(trace, counting);
  if (trace.runs.empty()) all[0].counted_runs = whole.runs;
  const auto listed = static_cast<size_t>(
      std::ranges::count_if(all, [](const WorkloadMembers& members) { return members.counted_runs > 0; }));
  const size_t most_bins = std::clamp<size_t>(24 / std::max<size_t>(listed, 1), 4, 12);
  const std::vector<WorkloadMacs> macs = listed > 1 ? macs_by_workload(trace, whole, counting) : decltype(macs)();
  auto models = model_names(trace);

  std::vector<WorkloadUse> uses;
  for (uint32_t index = 0; index < all.size(); ++index) {
    const WorkloadMembers& members = all[index];
    if (members.counted_runs == 0) continue;
    const Workload& workload = trace.workloads[index];
    WorkloadUse& use =
        uses.emplace_back(WorkloadUse{.index = index,
                                      .name = workload.name,
                                      .model = models[workload.model],
                                      .phase = workload.phase,
                                      .runs = members.counted_runs,
                                      .profiled_ns = listed == 1 ? whole.profiled_ns : members.profiled_ns,
                                      .latency = latency_of(trace, members.runs, members.samples, counting),
                                      .size_unit = workload.size_unit});
    use.by_size = binned(use.latency && !use.latency->profiled ? members.unprofiled : members.profiled, most_bins);
    if (listed == 1) {
      use.macs_per_run = whole.macs_per_run;
      use.known_macs_per_run = whole.known_macs_per_run;
    } else if (macs[index].known) {
      use.known_macs_per_run = *macs[index].known / use.runs;
      if (macs[index].is_complete) use.macs_per_run = use.known_macs_per_run;
    }
  }
  return uses;
}

std::vector<const WorkloadUse*> longest_workloads(std::span<const WorkloadUse> workloads, size_t most) {
  std::vector<const WorkloadUse*> longest;
  for (const WorkloadUse& use : workloads) longest.push_back(&use);
  std::ranges::stable_sort(longest, std::greater(), &WorkloadUse::profiled_ns);
  longest.resize(std::min(longest.size(), most));
  return longest;
}

}  // namespace opscope
