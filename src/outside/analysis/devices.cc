#include "outside/analysis/devices.h"

#include <cmath>
#include <unordered_set>

#include "common/base/nearly_sorted.h"
#include "common/base/quantile.h"

namespace opscope {
namespace {

// Calls `visit(lane, index)` for each counted kernel, copy and fill.
void for_each_work(const Trace& trace, const CountedTime& counted, auto visit) {
  for (const Lane& lane : trace.lanes) {
    for (size_t i = 0; i < lane.launches.size(); ++i) {
      if (is_device_work(trace.sites[lane.site[i]].level) && counted.holds_work(trace, lane, i)) visit(lane, i);
    }
  }
}

std::vector<Interval> uncounted_work(const Trace& trace, const CountedTime& counted, size_t device) {
  std::vector<Interval> work;
  for (const Lane& lane : trace.lanes) {
    for (size_t i = 0; lane.device == device && i < lane.launches.size(); ++i) {
      if (is_device_work(trace.sites[lane.site[i]].level) && !counted.holds_work(trace, lane, i))
        work.push_back({lane.start_ns[i], lane.end_ns(i)});
    }
  }
  return work;
}

int64_t length_of_union(std::vector<Interval> first, const RunIntervals& second) {
  std::ranges::copy(second, std::back_inserter(first));
  return length(joined(std::move(first)));
}

// The time from a call until one piece of the work that it launched began.
struct LaunchDelay {
  int64_t requested_ns;
  uint32_t link;
  int64_t ns;

  auto operator<=>(const LaunchDelay&) const = default;
};

struct DeviceActivity {
  std::vector<Interval> work;
  std::vector<LaunchDelay> delays;
};

// A call that launched several pieces of work counts once, with its least delay.
std::vector<double> delay_of_each_call(std::vector<LaunchDelay> delays) {
  sort_nearly_sorted(delays);
  const auto call = [](const LaunchDelay& delay) { return std::pair(delay.requested_ns, delay.link); };
  delays.erase(std::ranges::unique(delays, {}, call).begin(), delays.end());
  std::vector<double> least;
  least.reserve(delays.size());
  for (const LaunchDelay& delay : delays) least.push_back(static_cast<double>(delay.ns));
  return least;
}

}  // namespace

std::vector<DeviceUse> device_use(const Trace& trace, Counting counting) {
  if (trace.devices.empty()) return {};
  std::vector<DeviceUse> uses;
  for (const Device& device : trace.devices) uses.push_back({device});
  std::vector<DeviceActivity> activity(uses.size());
  const CountedTime counted(trace, counting);
  for_each_work(trace, counted, [&](const Lane& lane, size_t i) {
    DeviceUse& use = uses[*lane.device];
    const bool is_kernel = trace.sites[lane.site[i]].level == Level::kernel;
    ++(is_kernel ? use.kernels : use.transfers);
    int64_t& sum = is_kernel ? use.kernel_ns : use.transfer_ns;
    sum = add(sum, lane.duration_ns[i]);
    if (const auto& moved = trace.shapes[lane.shapes[i]].inputs; !is_kernel && !moved.empty())
      use.transfer_bytes = add(use.transfer_bytes, moved[0].bytes().value_or(0));
    activity[*lane.device].work.push_back({lane.start_ns[i], lane.end_ns(i)});

    const Launch& launch = lane.launches[i];
    const int64_t requested_ns = launch.called_ns != unknown_time ? launch.called_ns : launch.queued_ns;
    if (requested_ns == unknown_time) return;
    const int64_t delay = lane.start_ns[i] - requested_ns;
    activity[*lane.device].delays.push_back({requested_ns, launch.link, delay});
    use.skew_ns = std::max(use.skew_ns, -delay);
  });

  for (size_t device = 0; device < uses.size(); ++device) {
    DeviceUse& use = uses[device];
    std::vector<Interval>& work = activity[device].work;
    use.busy_ns = length(work = joined(std::move(work)));
    const auto& runs = counted.runs_of(counted.owner_of({.process = use.device.process}));
    const int64_t whole_ns = length_of_union(work, runs);
    // A device that is still finishing what an earlier run launched is not idle.
    const std::vector<Interval> uncounted = uncounted_work(trace, counted, device);
    work.insert(work.end(), uncounted.begin(), uncounted.end());
    work = joined(std::move(work));
    use.idle_ns = length_of_union(work, runs) - length(work);
    use.uncounted_ns = whole_ns - use.busy_ns - use.idle_ns;
    std::vector<double> delays = delay_of_each_call(std::move(activity[device].delays));
    if (delays.empty()) continue;
    use.median_delay_ns = std::llround(median(delays));
    use.p90_delay_ns = std::llround(quantile(delays, 0.9));
  }
  return uses;
}

LaunchCounts count_launches(const Trace& trace, Counting counting) {
  LaunchCounts counts;
  const auto has_links = [](const Lane& lane) { return !lane.linked.empty(); };
  if (std::ranges::none_of(trace.lanes, has_links)) return counts;
  const CountedTime counted(trace, counting);
  for (size_t index = 0; index < trace.lanes.size(); ++index) {
    const Lane& lane = trace.lanes[index];
    for (const LinkedSpan& call : lane.linked) {
      if (call.outcome == LaunchOutcome::no_launch || !counted.holds_on_lane(trace, index, call.start_ns)) continue;
      ++counts.launches;
      counts.lost += call.outcome == LaunchOutcome::lost ? 1 : 0;
    }
    for (size_t i = 0; i < lane.launches.size() && !counted.every_span(); ++i) {
      if (!lane.launches[i].predates_trace || !is_device_work(trace.sites[lane.site[i]].level)) continue;
      ++counts.earlier;
      counts.earlier_ns = add(counts.earlier_ns, lane.duration_ns[i]);
    }
  }
  return counts;
}

void add_device_time(std::vector<Row>& rows, const Trace& trace, const CountedTime& counted) {
  if (trace.devices.empty()) return;
  std::vector<Row*> row_of(trace.sites.size());
  for (Row& row : rows) {
    row_of[row.site] = &row;
    if (row.level == Level::op) row.device_ns = 0;
  }
  std::map<std::pair<uint32_t, uint32_t>, int64_t> by_work_and_operator;
  for_each_work(trace, counted, [&](const Lane& lane, size_t i) {
    int64_t& sum = by_work_and_operator[{lane.site[i], lane.launches[i].operator_site}];
    sum = add(sum, lane.duration_ns[i]);
  });

  std::vector<std::pair<std::pair<uint32_t, uint32_t>, int64_t>> ranked(by_work_and_operator.begin(),
                                                                        by_work_and_operator.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  for (const auto& [sites, ns] : ranked) {
    Row* work = row_of[sites.first];
    Row* launcher = row_of[sites.second];
    for (Row* row : {work, launcher}) {
      if (row != nullptr) row->device_ns = add(row->device_ns.value_or(0), ns);
    }
    if (work != nullptr && launcher == nullptr) work->has_uncounted_work = true;
    if (work == nullptr || launcher == nullptr || work->launched_by.size() == most_launchers) continue;
    if (std::ranges::count(work->launched_by, launcher->name) == 0) work->launched_by.push_back(launcher->name);
  }
}

}  // namespace opscope
