#include "outside/analysis/threads.h"

#include <unordered_map>

namespace opscope {
namespace {

struct Task {
  uint32_t process;
  uint32_t link;
  int64_t start_ns;
  int64_t duration_ns;

  auto operator<=>(const Task&) const = default;
};

std::vector<Task> sorted_tasks(const Trace& trace, const CountedTime& counted) {
  std::vector<Task> tasks;
  for (const Lane& lane : trace.lanes) {
    // A thread with runs of its own may also help with another thread's.
    const CountedTime::Owner process = counted.owner_of({.process = lane.process});
    for (const LinkedSpan& span : lane.linked) {
      if (trace.sites[span.site].level != Level::task) continue;
      if (counted.leaves_out_runs() && !counted.holds(process, span.start_ns)) continue;
      tasks.push_back({lane.process, span.link, span.start_ns, span.duration_ns});
    }
  }
  std::ranges::sort(tasks);
  return tasks;
}

struct Regions {
  uint32_t threads = 0;
  double elapsed_ns = 0;
  double worked_ns = 0;
  double mean_task_ns = 0;
  double longest_task_ns = 0;

  // After exec, a process keeps its id but numbers its links from the start again. So a task must match the region's
  // time as well as its link.
  void add(const LinkedSpan& region, uint32_t process, const std::vector<Task>& tasks) {
    const auto first = std::ranges::lower_bound(tasks, Task{process, region.link, region.start_ns, 0});
    const auto last = std::ranges::upper_bound(tasks, Task{process, region.link, region.end_ns(), INT64_MAX});
    double sum = 0;
    double longest = 0;
    for (const Task& task : std::span(first, last)) {
      sum += static_cast<double>(task.duration_ns);
      longest = std::max(longest, static_cast<double>(task.duration_ns));
    }
    threads = std::max(threads, region.threads);
    elapsed_ns += static_cast<double>(region.duration_ns);
    worked_ns += sum;
    mean_task_ns += sum / region.threads;
    longest_task_ns += longest;
  }
};

void add_regions_of_lane(const Lane& lane, const Trace& trace, const CountedTime& counted,
                         const std::vector<Task>& tasks, std::unordered_map<uint32_t, Regions>& by_site) {
  std::array<std::vector<size_t>, 2> stacks;  // the open operators, and the open kernels
  const auto pop_ended = [&](std::vector<size_t>& stack, int64_t time) {
    while (!stack.empty() && lane.end_ns(stack.back()) <= time) stack.pop_back();
  };
  const CountedTime::Owner owner = counted.owner_of(lane);
  size_t next = 0;
  int64_t outer_end = 0;
  for (const LinkedSpan& region : lane.linked) {
    if (region.threads < 2 || region.start_ns < outer_end || !counted.holds(owner, region.start_ns)) continue;
    outer_end = region.end_ns();
    if (counted.leaves_out_runs()) {
      const Interval run = *std::ranges::lower_bound(counted.runs_of(owner), region.start_ns, {}, &Interval::end);
      if (next < lane.size() && lane.start_ns[next] < run.start) next = first_span_from(lane, run.start);
    }
    for (; next < lane.size() && lane.start_ns[next] <= region.start_ns; ++next) {
      const Level level = trace.sites[lane.site[next]].level;
      if (level != Level::op && level != Level::kernel) continue;
      std::vector<size_t>& stack = stacks[level == Level::op ? 0 : 1];
      pop_ended(stack, lane.start_ns[next]);
      stack.push_back(next);
    }
    for (std::vector<size_t>& stack : stacks) {
      pop_ended(stack, region.start_ns);
      if (!stack.empty()) by_site[lane.site[stack.back()]].add(region, lane.process, tasks);
    }
  }
}

}  // namespace

void add_parallelism(std::vector<Row>& rows, const Trace& trace, const CountedTime& counted) {
  const std::vector<Task> tasks = sorted_tasks(trace, counted);
  std::unordered_map<uint32_t, Regions> by_site;
  for (const Lane& lane : trace.lanes) add_regions_of_lane(lane, trace, counted, tasks, by_site);
  for (Row& row : rows) {
    const auto found = by_site.find(row.site);
    if (found == by_site.end()) continue;
    const Regions& regions = found->second;
    // Outside its parallel regions, the operator keeps exactly one thread busy.
    const double serial_ns = std::max(static_cast<double>(row.self_ns) - regions.elapsed_ns, 0.0);
    row.parallel = {regions.threads, regions.worked_ns + serial_ns, (regions.elapsed_ns + serial_ns) * regions.threads,
                    regions.mean_task_ns, regions.longest_task_ns};
  }
}

}  // namespace opscope
