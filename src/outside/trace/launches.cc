#include "outside/trace/launches.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/nearly_sorted.h"
#include "common/base/text.h"

namespace opscope {
namespace {

struct LaunchCall {
  uint32_t process;
  uint32_t link;
  int64_t start_ns;
  uint32_t lane;
  uint32_t operator_site;
  uint32_t index;  // in its lane's `linked`
  auto operator<=>(const LaunchCall&) const = default;
};

bool is_host_call(const Trace& trace, const LinkedSpan& span) {
  return span.threads == 0 && trace.sites[span.site].level != Level::task;
}

void add_launch_calls(const Trace& trace, uint32_t index, std::vector<LaunchCall>& calls) {
  const Lane& lane = trace.lanes[index];
  std::vector<size_t> operators;
  // An operator that ends exactly at `time` stays open, so that it can enclose a zero-length call.
  const auto pop_ended = [&](int64_t time) {
    while (!operators.empty() && lane.end_ns(operators.back()) < time) operators.pop_back();
  };
  size_t next = 0;
  const LinkedSpan* outer = nullptr;
  for (const LinkedSpan& call : lane.linked) {
    if (!is_host_call(trace, call)) continue;
    // A GPU runtime call and the driver call nested in it have the same link. Only the outer one is kept.
    if (outer != nullptr && outer->link == call.link && call.start_ns <= outer->end_ns()) continue;
    outer = &call;
    for (; next < lane.size() && lane.start_ns[next] <= call.start_ns; ++next) {
      if (trace.sites[lane.site[next]].level != Level::op) continue;
      pop_ended(lane.start_ns[next] + 1);
      operators.push_back(next);
    }
    pop_ended(call.start_ns + std::min<int64_t>(call.duration_ns, 1));
    const uint32_t enclosing = operators.empty() ? 0 : lane.site[operators.back()];
    // A profile without API calls links the work to the operator itself.
    const uint32_t operator_site = trace.sites[call.site].level == Level::op ? call.site : enclosing;
    calls.push_back({lane.process, call.link, call.start_ns, index, operator_site,
                     static_cast<uint32_t>(&call - lane.linked.data())});
  }
}

// Completes each Launch whose call is in the trace, and marks that call as having run.
using CallPosition = std::vector<LaunchCall>::const_iterator;

// A queue's work mostly follows the order of its calls, so the few calls from `near` on are searched first.
CallPosition first_call_after(const std::vector<LaunchCall>& calls, CallPosition near, const LaunchCall& key) {
  const auto far = near + std::min<ptrdiff_t>(16, calls.end() - near);
  const bool is_near = near != calls.begin() && near[-1] <= key && far != calls.end() && key < *far;
  return is_near ? std::upper_bound(near, far, key) : std::ranges::upper_bound(calls, key);
}

void match_work_to_calls(Trace& trace, const std::vector<LaunchCall>& calls, std::vector<bool>& has_launched_kernel) {
  for (Lane& lane : trace.lanes) {
    auto after = calls.begin();
    for (size_t i = 0; i < lane.launches.size(); ++i) {
      Launch& launch = lane.launches[i];
      const auto matches = [&](const LaunchCall& call) {
        return call.process == lane.process && call.link == launch.link;
      };
      // Links repeat after an exec, so take the last matching call before the work started. If clock skew puts
      // every matching call after the work, take the first.
      auto call = after = first_call_after(calls, after, {lane.process, launch.link, lane.start_ns[i], UINT32_MAX});
      if (call != calls.begin() && matches(call[-1])) --call;
      if (call == calls.end() || !matches(*call)) continue;
      launch.called_ns = call->start_ns;
      launch.lane = call->lane;
      launch.operator_site = call->operator_site;
      LinkedSpan& span = trace.lanes[call->lane].linked[call->index];
      span.outcome = LaunchOutcome::ran;
      if (trace.sites[lane.site[i]].level == Level::kernel) has_launched_kernel[span.site] = true;
    }
  }
}

// A device lags behind its host, so a profile may begin with work that was launched before it. A driver numbers its
// calls in order, which gives such work a lower link than any call in the trace. But some profilers miss all the calls
// of one API. So a low link proves nothing if no work has its call, or if the same kernel also lacks it later on.
void mark_earlier_work(Trace& trace, const std::vector<LaunchCall>& calls) {
  const auto is_before_first_call = [&](const Lane& lane, const Launch& launch) {
    const auto first = std::ranges::lower_bound(calls, lane.process, {}, &LaunchCall::process);
    return first != calls.end() && first->process == lane.process && launch.link < first->link &&
           trace.sites[trace.lanes[first->lane].linked[first->index].site].level == Level::api;
  };
  std::set<uint32_t> processes_with_calls;
  std::vector<bool> lacks_later_calls(trace.sites.size());
  for (const Lane& lane : trace.lanes) {
    for (size_t i = 0; i < lane.launches.size(); ++i) {
      const Launch& launch = lane.launches[i];
      if (launch.called_ns != unknown_time) {
        processes_with_calls.insert(lane.process);
      } else if (launch.link != 0 && !is_before_first_call(lane, launch)) {
        lacks_later_calls[lane.site[i]] = true;
      }
    }
  }
  for (Lane& lane : trace.lanes) {
    for (size_t i = 0; i < lane.launches.size(); ++i) {
      Launch& launch = lane.launches[i];
      launch.predates_trace = launch.called_ns == unknown_time && launch.link != 0 &&
                              !lacks_later_calls[lane.site[i]] && processes_with_calls.contains(lane.process) &&
                              is_before_first_call(lane, launch);
    }
  }
}

// Matches cudaLaunchKernel, cuGraphLaunch, hipModuleLaunchKernel, urEnqueueKernelLaunch and their like.
bool is_named_as_launch(const Site& site) {
  const std::string& name = site.name;
  return site.level == Level::api && contains(name, "Launch") &&
         (contains(name, "Kernel") || contains(name, "GraphLaunch"));
}

// Returns, for each site, whether each of its calls should have a kernel. That is so if its name says that it launches
// one, or if it has launched kernels and most of its calls have work.
std::vector<bool> launching_sites(const Trace& trace, const std::vector<LaunchCall>& calls,
                                  const std::vector<bool>& has_launched_kernel) {
  std::vector<int64_t> majority(trace.sites.size());
  for (const LaunchCall& call : calls) {
    const LinkedSpan& span = trace.lanes[call.lane].linked[call.index];
    majority[span.site] += span.outcome == LaunchOutcome::ran ? 1 : -1;
  }
  std::vector<bool> launches(trace.sites.size());
  for (const Site& site : trace.sites) {
    // OpenCL's commands have no times until the program waits for them, which has a warning of its own.
    launches[site.id] = is_named_as_launch(site) ||
                        (has_launched_kernel[site.id] && majority[site.id] > 0 && !site.name.starts_with("clEnqueue"));
  }
  return launches;
}

// Leaves an outcome only on the calls that launch kernels, and marks those without work as lost. A driver's call inside
// a runtime's is the same launch. While a stream is captured into a graph, launches run nothing and have no outcome.
void settle_outcomes(Lane& lane, const Trace& trace, const std::vector<bool>& launches,
                     const std::vector<int>& capture_change) {
  LinkedSpan* outer = nullptr;
  int captures = 0;
  for (LinkedSpan& call : lane.linked) {
    const bool ran = std::exchange(call.outcome, LaunchOutcome::no_launch) == LaunchOutcome::ran;
    if (!is_host_call(trace, call)) continue;
    captures = std::max(captures + capture_change[call.site], 0);
    if (outer != nullptr &&
        (call.start_ns < outer->end_ns() || (call.start_ns == outer->end_ns() && call.link == outer->link))) {
      if (ran) outer->outcome = LaunchOutcome::ran;
    } else if (launches[call.site] && (ran || captures == 0)) {
      outer = &call;
      call.outcome = ran ? LaunchOutcome::ran : LaunchOutcome::lost;
    }
  }
}

}  // namespace

void link_launches(Trace& trace) {
  if (trace.devices.empty() && std::ranges::none_of(trace.sites, is_named_as_launch)) return;
  std::vector<LaunchCall> calls;
  for (uint32_t lane = 0; lane < trace.lanes.size(); ++lane) {
    for (LinkedSpan& span : trace.lanes[lane].linked) span.outcome = LaunchOutcome::no_launch;
    add_launch_calls(trace, lane, calls);
  }
  sort_nearly_sorted(calls);
  std::vector<bool> has_launched_kernel(trace.sites.size());
  match_work_to_calls(trace, calls, has_launched_kernel);
  mark_earlier_work(trace, calls);

  const std::vector<bool> launches = launching_sites(trace, calls, has_launched_kernel);
  std::vector<int> capture_change;
  for (const Site& site : trace.sites)
    capture_change.push_back(
        contains(site.name, "StreamBeginCapture") ? 1 : (contains(site.name, "StreamEndCapture") ? -1 : 0));
  for (Lane& lane : trace.lanes) settle_outcomes(lane, trace, launches, capture_change);
}

Warning launch_times_warning() {
  return Warning{"launch-times",
                 "the GPU's kernels were not recorded, so the times of its operators are times to launch their work, "
                 "not to do it"};
}

}  // namespace opscope
