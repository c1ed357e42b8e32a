// Finds the gaps in a device's work, and matches them to the calls in which the host waited.

#include "outside/findings/stalls.h"

#include "common/base/nearly_sorted.h"
#include "common/base/text.h"

namespace opscope::findings {
namespace {

constexpr int64_t longest_launch_ns = 300'000;  // In a longer gap, the host was doing other work than launching.

// A kernel or a transfer on the device.
struct Work {
  int64_t start_ns;
  int64_t end_ns;
  int64_t called_ns;  // when the host launched it
  bool is_kernel;
};

// A time in which the device was idle.
struct Gap {
  int64_t start_ns;
  int64_t end_ns;
  double waited_ns = 0;       // how long the host waited for the device just before it
  bool is_explained = false;  // the host was running an operator in it that an earlier finding has explained
};

enum class Blocks : uint8_t { never, maybe, always };

// Whether an API call waits for the device. A copy does if the host's memory is pageable, or if the program asks it to.
Blocks blocks(const Site& site) {
  if (site.level != Level::api) return Blocks::never;
  if (contains(site.name, "Synchronize") || one_of(site.name, {"clFinish", "clWaitForEvents"})) return Blocks::always;
  const bool copies =
      contains(site.name, "Memcpy") || site.name.starts_with("clEnqueueRead") || site.name.starts_with("clEnqueueMap");
  return copies ? Blocks::maybe : Blocks::never;
}

struct SiteRole {
  Blocks blocks;
  bool is_operator;
  bool explains_gaps;
};

class Timeline {
 public:
  Timeline(const FindingContext& context, size_t device)
      : context_(context),
        trace_(context.trace),
        counted_(context.trace, context.counting),
        process_(context.devices[device].device.process),
        runs_(counted_.runs_of(counted_.owner_of({.process = process_}))) {
    for (const Lane& lane : trace_.lanes) {
      for (size_t i = 0; lane.device == device && i < lane.launches.size(); ++i) {
        const Level level = trace_.sites[lane.site[i]].level;
        if (!is_device_work(level) || !counted_.holds_work(trace_, lane, i)) continue;
        const int64_t called_ns = lane.launches[i].called_ns;
        work_.push_back({lane.start_ns[i], lane.end_ns(i), called_ns == unknown_time ? lane.start_ns[i] : called_ns,
                         level == Level::kernel});
      }
    }
    find_gaps();
    sort_nearly_sorted(work_, &Work::called_ns);
    for (const Work& work : work_) {
      if (work.is_kernel) launches_.push_back(work.called_ns);
    }
  }

  Stalls stalls() && {
    std::vector<SiteRole> by_site;
    for (const Site& site : trace_.sites)
      by_site.push_back(
          {blocks(site), site.level == Level::op, site.placement == Placement::host && context_.is_explained(site)});
    for (const Lane& lane : trace_.lanes) {
      if (!lane.device && lane.process == process_) add_waits(lane, by_site);
    }
    for (const Gap& gap : gaps_) {
      if (gap.is_explained) continue;
      const auto length_ns = static_cast<double>(gap.end_ns - gap.start_ns);
      stalls_.idle_after_waits_ns += std::min(length_ns, gap.waited_ns);
      if (gap.end_ns - gap.start_ns > longest_launch_ns || gap.waited_ns >= length_ns) continue;
      stalls_.short_gaps_ns += length_ns - gap.waited_ns;
      ++stalls_.short_gaps;
    }
    return std::move(stalls_);
  }

 private:
  ptrdiff_t run_at(int64_t time) const {
    return std::ranges::upper_bound(runs_, time, {}, &Interval::start) - runs_.begin();
  }

  // Gaps between the kernels of one call, such as the launch of a captured graph, are left out: the host is not their
  // cause.
  void find_gaps() {
    sort_nearly_sorted(work_, &Work::start_ns);
    const Work* last = nullptr;
    for (const Work& work : work_) {
      if (last != nullptr && work.start_ns > last->end_ns && work.called_ns != last->called_ns &&
          run_at(work.called_ns) == run_at(last->called_ns))
        gaps_.push_back({last->end_ns, work.start_ns});
      if (last == nullptr || work.end_ns > last->end_ns) last = &work;
    }
  }

  // Whether a copy call returned only after its transfer had ended, which means that it waited.
  bool waited_for_its_copy(int64_t start_ns, int64_t end_ns) const {
    const auto copy = std::ranges::lower_bound(work_, start_ns, {}, &Work::called_ns);
    return copy != work_.end() && copy->called_ns <= end_ns && copy->end_ns <= end_ns;
  }

  void explain_gap_at(int64_t time) {
    const auto gap = std::ranges::lower_bound(gaps_, time, {}, &Gap::end_ns);
    if (gap != gaps_.end() && gap->start_ns <= time) gap->is_explained = true;
  }

  void add_waits(const Lane& lane, const std::vector<SiteRole>& by_site) {
    std::vector<size_t> operators;  // those that enclose the current span, outermost first
    // A waiting call may enclose the driver's call for the same wait, which must not count again.
    int64_t waited_until = INT64_MIN;
    for (size_t i = 0; i < lane.size(); ++i) {
      const int64_t start_ns = lane.start_ns[i];
      const int64_t end_ns = lane.end_ns(i);
      while (!operators.empty() && lane.end_ns(operators.back()) <= start_ns) operators.pop_back();
      const auto [how, is_operator, explains_gaps] = by_site[lane.site[i]];
      if (is_operator) operators.push_back(i);
      if (explains_gaps) explain_gap_at(end_ns);
      if (how == Blocks::never || start_ns < waited_until || !counted_.holds(counted_.owner_of(lane), start_ns) ||
          (how == Blocks::maybe && !waited_for_its_copy(start_ns, end_ns)))
        continue;
      waited_until = end_ns;
      const auto next = std::ranges::lower_bound(launches_, end_ns);
      if (next == launches_.end() || next == launches_.begin() || run_at(*next) != run_at(next[-1])) continue;

      const auto waited_ns = static_cast<double>(lane.duration_ns[i]);
      const Site& caller = trace_.sites[operators.empty() ? 0 : lane.site[operators.back()]];
      Stalls::Waits& waits = stalls_.waits[{caller.name, trace_.sites[lane.site[i]].name}];
      if (waits.calls == 0) waits.reads_device_value = context_.traits(caller).reads_device_value;
      ++waits.calls;
      waits.ns += waited_ns;
      // The host's and the device's clocks may disagree a little, so any gap that begins by the next launch matches.
      const auto gap = std::ranges::lower_bound(gaps_, end_ns, {}, &Gap::end_ns);
      if (gap != gaps_.end() && gap->start_ns <= *next) gap->waited_ns += waited_ns;
    }
  }

  const FindingContext& context_;
  const Trace& trace_;
  CountedTime counted_;
  uint32_t process_;
  const RunIntervals& runs_;
  std::vector<Work> work_;
  std::vector<int64_t> launches_;  // the times at which the host launched kernels, in order
  std::vector<Gap> gaps_;
  Stalls stalls_;
};

}  // namespace

Stalls stalls_of(const FindingContext& context, size_t device) {
  Stalls stalls = Timeline(context, device).stalls();
  stalls.use = &context.devices[device];
  return stalls;
}

}  // namespace opscope::findings
