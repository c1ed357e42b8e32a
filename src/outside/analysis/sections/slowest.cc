#include "outside/analysis/sections/slowest.h"

#include <cmath>
#include <map>
#include <set>

#include "common/base/quantile.h"
#include "common/graph/phases.h"
#include "outside/analysis/counted_time.h"
#include "outside/analysis/models.h"
#include "outside/trace/lane_index.h"

namespace opscope {
namespace {

constexpr size_t most_sampled_runs = 101;  // The typical run is worked out from this many evenly spaced runs.
constexpr size_t most_growths = 3;
constexpr uint32_t unattributed = 0;  // used as the site id of the time outside all operators

constexpr double far_above = 1.5;  // A run that takes this many times its model's median is compared with its model.
constexpr double larger_work = 1.2;

// The operators and scopes that ran during one run.
struct RunContents {
  std::map<uint32_t, int64_t> self_ns;             // by site
  std::set<std::pair<uint32_t, uint32_t>> shapes;  // pairs of a site and the shapes that it was called with
};

void add_spans_of_run(RunContents& contents, const Lane& lane, const Trace& trace, const Run& run) {
  std::array<std::vector<size_t>, 2> stacks;
  auto i = first_span_from(lane, run.start_ns);
  for (; i < lane.size() && lane.start_ns[i] < run.end_ns; ++i) {
    const Level level = trace.sites[lane.site[i]].level;
    if (level != Level::op && level != Level::scope) continue;
    std::vector<size_t>& stack = stacks[level == Level::op ? 0 : 1];
    while (!stack.empty() && lane.end_ns(stack.back()) <= lane.start_ns[i]) stack.pop_back();
    const auto change = [&](uint32_t site, int64_t ns) { contents.self_ns[site] = add(contents.self_ns[site], ns); };
    change(lane.site[i], lane.duration_ns[i]);
    if (!stack.empty() || level == Level::op)
      change(stack.empty() ? unattributed : lane.site[stack.back()], -lane.duration_ns[i]);
    contents.shapes.emplace(lane.site[i], lane.shapes[i]);
    stack.push_back(i);
  }
}

// Collects a run's spans, including those of helper threads: threads of its process that have no runs of their own.
class RunReader {
 public:
  // `runs` is about how many runs will be read.
  RunReader(const Trace& trace, size_t runs) : trace_(trace), lanes_(lanes_by_owner(trace, runs)) {}

  RunContents contents_of(const Run& run) const {
    RunContents contents{{{unattributed, run.duration_ns()}}};
    for (const uint32_t thread : std::set<uint32_t>{0, run.thread}) {
      for (const Lane* lane : lanes_.lanes_in({run.process, thread}, run))
        add_spans_of_run(contents, *lane, trace_, run);
    }
    contents.self_ns[unattributed] = std::max<int64_t>(contents.self_ns[unattributed], 0);
    return contents;
  }

 private:
  static LaneIndex lanes_by_owner(const Trace& trace, size_t searches) {
    const CountedTime counted(trace, Counting::all_runs);
    return {trace, searches, [&](const Lane& lane) {
              const CountedTime::Owner owner = counted.owner_of(lane);
              return LaneIndex::Group(owner.process, owner.thread);
            }};
  }

  const Trace& trace_;
  LaneIndex lanes_;
};

int64_t median_of(const auto& items, auto value) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(static_cast<double>(value(item)));
  return std::llround(median(std::move(values)));
}

// The middle value, or the lower of the middle two. Unlike their mean, it is a value that some run had.
template <class T>
T lower_median(std::vector<T> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// The typical one of some runs: the median of each site's self time, of each figure of resource usage, and of the work.
class TypicalRun {
 public:
  TypicalRun(const Trace& trace, const std::vector<const Run*>& runs, const RunReader& reader) {
    std::vector<double> works;
    std::vector<int64_t> sizes;
    for (size_t i = 0; i < runs.size() && !trace.run_work.empty(); ++i) {
      const RunWork work = trace.work_of(*runs[i]);
      works.push_back(work.amount);
      if (work.size) sizes.push_back(*work.size);
    }
    if (!works.empty()) work_ = lower_median(std::move(works));
    if (!sizes.empty()) size_ = lower_median(std::move(sizes));

    std::vector<RunUsage> usages;
    const size_t sampled = std::min(runs.size(), most_sampled_runs);
    for (size_t i = 0; i < sampled; ++i) {
      const Run& run = *runs[i * runs.size() / sampled];
      sampled_.push_back(reader.contents_of(run));
      usages.push_back(run.usage.get().value_or(RunUsage()));
    }
    for (const auto member :
         {&RunUsage::cpu_ns, &RunUsage::preemptions, &RunUsage::waits, &RunUsage::page_faults, &RunUsage::system_ns})
      usage_.*member = median_of(usages, std::mem_fn(member));
  }

  double work() const { return work_; }
  std::optional<int64_t> size() const { return size_; }
  const RunUsage& usage() const { return usage_; }
  int64_t self_ns(uint32_t site) const {
    return median_of(sampled_,
                     [&](const RunContents& run) { return run.self_ns.contains(site) ? run.self_ns.at(site) : 0; });
  }
  // Whether at least half of the runs called the site with those shapes.
  bool has(std::pair<uint32_t, uint32_t> site_and_shapes) const {
    return 2 * std::ranges::count_if(sampled_,
                                     [&](const RunContents& run) { return run.shapes.contains(site_and_shapes); }) >=
           std::ssize(sampled_);
  }

 private:
  std::vector<RunContents> sampled_;
  RunUsage usage_;
  double work_ = 0;
  std::optional<int64_t> size_;
};

// Returns a cause in the operating system, if the run's usage shows one. Such a cause takes priority, because whichever
// operator is running when the thread is descheduled also appears to grow.
std::optional<Cause> system_cause(SlowRun& slow, const RunUsage& usual) {
  if (!slow.usage) return std::nullopt;
  const auto more = [&](int64_t RunUsage::* member) {
    return static_cast<double>(*slow.usage.*member) - static_cast<double>(usual.*member);
  };
  const auto excess = static_cast<double>(slow.duration_ns - slow.usual_ns);
  const double busy_threads = std::max(static_cast<double>(usual.cpu_ns) / static_cast<double>(slow.usual_ns + 1), 1.0);
  slow.off_processor_ns = std::llround(std::clamp(excess - more(&RunUsage::cpu_ns) / busy_threads, 0.0, excess));
  if (static_cast<double>(slow.off_processor_ns) >= excess / 2) {
    // One preemption lasts some tens of milliseconds at most, so a long delay is blamed on preemptions only if there
    // were enough. A thread that never waited must have been preempted, possibly by a hypervisor, whose preemptions the
    // kernel does not count.
    const double preemptions = more(&RunUsage::preemptions);
    const bool enough = preemptions * 25e6 >= static_cast<double>(slow.off_processor_ns);
    const bool preempted = slow.usage->waits == 0 || (enough && preemptions >= more(&RunUsage::waits));
    return preempted ? Cause::preempted : Cause::waiting;
  }
  // A page fault takes about a microsecond, and up to tens of microseconds in a virtual machine.
  const double least_ns = more(&RunUsage::page_faults) * 1000;
  const bool faulting = least_ns >= excess / 4 || std::min(50 * least_ns, more(&RunUsage::system_ns)) >= excess / 2;
  return faulting ? std::optional(Cause::faulting) : std::nullopt;
}

// Whether a run that did `ratio` times the usual work is explained by that. A longer run is also preempted more often,
// and waits more often for its own threads, so those causes win only if the time is out of proportion to the work.
bool work_explains(const SlowRun& slow, double ratio, const RunUsage& usual, std::optional<Cause> system) {
  if (ratio < larger_work) return false;
  const double in_proportion_ns = ratio * static_cast<double>(slow.usual_ns);
  const auto is_within = [&](double factor) {
    return static_cast<double>(slow.duration_ns) <= factor * in_proportion_ns;
  };
  if (system.value_or(Cause::faulting) == Cause::faulting) return is_within(8);
  const bool computed_more = static_cast<double>(slow.usage->cpu_ns) >= 1.5 * static_cast<double>(usual.cpu_ns);
  return ratio >= 2 && computed_more && is_within(system == Cause::preempted ? 8 : 2);
}

void explain(SlowRun& slow, const RunWork& run, const RunContents& contents, const TypicalRun& usual,
             const std::map<uint32_t, const Row*>& rows) {
  const int64_t excess = slow.duration_ns - slow.usual_ns;
  if (excess <= slow.usual_ns / 20) return;
  std::multimap<int64_t, uint32_t, std::greater<>> by_growth;
  for (const auto& [site, self_ns] : contents.self_ns) {
    if (self_ns >= excess / 10 && (site == unattributed || rows.contains(site)))
      by_growth.emplace(self_ns - usual.self_ns(site), site);
  }
  const auto level_of = [&](uint32_t site) { return site == unattributed ? Level::op : rows.at(site)->level; };
  const auto most = std::ranges::find(by_growth, Level::op, [&](const auto& entry) { return level_of(entry.second); });
  const bool outside = most != by_growth.end() && most->second == unattributed && most->first >= excess / 2;
  for (const auto& [growth, site] : by_growth) {
    // A scope's growth repeats that of its operators, so list it only if the time was lost outside operators.
    if (growth < excess / 10 || slow.grew.size() == most_growths || (level_of(site) == Level::scope && !outside))
      continue;
    const int64_t self_ns = contents.self_ns.at(site);
    slow.grew.push_back(
        {site == unattributed ? "unattributed" : rows.at(site)->label(), level_of(site), self_ns, self_ns - growth});
  }
  // Naming the scope in which the time was lost is more useful than calling the time "unattributed".
  if (std::ranges::count(slow.grew, Level::scope, &Growth::level) != 0)
    std::erase_if(slow.grew,
                  [](const Growth& growth) { return growth.level == Level::op && growth.name == "unattributed"; });
  const auto is_new = [&](const auto& call) { return call.first == most->second && !usual.has(call); };
  const bool reshaped = most != by_growth.end() && usual.self_ns(most->second) > 0 && most->second != unattributed &&
                        std::ranges::any_of(contents.shapes, is_new);
  const auto system = system_cause(slow, usual.usage());
  const bool is_work_known = run.amount > 0 && usual.work() > 0;
  const bool has_larger_input = run.size && usual.size() && run.size > usual.size();
  const bool is_reshaped = reshaped && system.value_or(Cause::faulting) == Cause::faulting;
  const bool by_input = has_larger_input && is_work_known &&
                        work_explains(slow, run.amount / usual.work(), usual.usage(), system) &&
                        (!outside || run.amount >= 2 * usual.work());
  // Where shapes differ from run to run, new ones explain nothing unless they meant more work.
  const bool may_have_more_work = is_work_known ? run.amount > 1.05 * usual.work() : !run.size || has_larger_input;
  double ratio = has_larger_input ? static_cast<double>(*run.size) / static_cast<double>(*usual.size()) : INFINITY;
  if (is_work_known) ratio = run.amount / usual.work();
  const bool is_in_proportion = static_cast<double>(excess) / (ratio - 1) <= 8 * static_cast<double>(slow.usual_ns);
  if (by_input || (is_reshaped && may_have_more_work && is_in_proportion)) {
    slow.cause = Cause::shapes;
  } else {
    slow.cause = system.value_or(outside ? Cause::outside : Cause::operators);
  }
}

// Runs that a slow run may be compared with.
struct Peers {
  std::vector<const Run*> runs;
  int64_t usual_ns = 0;
  std::optional<TypicalRun> typical;  // made when it is first needed
};

class RunExplainer {
 public:
  // `count` is how many runs will be explained.
  RunExplainer(const Trace& trace, const Breakdown& breakdown, size_t count)
      : trace_(trace), reader_(trace, count + most_sampled_runs), models_(model_names(trace)) {
    for (const Row& row : breakdown.rows) rows_[row.site] = &row;
  }

  SlowRun compare(const Run& run, Peers& peers) {
    if (!peers.typical) peers.typical.emplace(trace_, peers.runs, reader_);
    const RunWork work = trace_.work_of(run);
    SlowRun slow{.number = &run - trace_.runs.data() + 1,
                 .start_ns = run.start_ns - trace_.runs[0].start_ns,
                 .duration_ns = run.duration_ns(),
                 .usual_ns = peers.usual_ns,
                 .model = models_[trace_.sites[run.site].model],
                 .usage = run.usage.get(),
                 .size = work.size,
                 .usual_size = work.size ? peers.typical->size() : std::nullopt,
                 .size_is_context = work.phase == phases::decode};
    if (run.workload < trace_.workloads.size()) {
      slow.workload = trace_.workloads[run.workload].name;
      slow.size_unit = trace_.workloads[run.workload].size_unit;
    }
    explain(slow, work, reader_.contents_of(run), *peers.typical, rows_);
    return slow;
  }

 private:
  const Trace& trace_;
  RunReader reader_;
  std::map<uint32_t, std::string> models_;
  std::map<uint32_t, const Row*> rows_;
};

// The runs of one model. Each phase of a language model is kept apart like a model of its own.
struct ModelPeers {
  Peers all;
  std::map<uint32_t, Peers> by_workload;
};

struct SlowCandidate {
  const Run* run;
  Peers* peers;
  bool is_among_workloads;
  int64_t rank_ns;  // decides whether it is listed

  int64_t excess_ns() const { return run->duration_ns() - peers->usual_ns; }
};

// The runs that a flight recorder kept from before its window are its slowest, so they do not show what is usual.
// Returns all the runs.
std::vector<const Run*> leave_out_kept_runs(Peers& peers) {
  std::vector<const Run*> all = peers.runs;
  if (!std::ranges::all_of(all, &Run::is_before_window)) std::erase_if(peers.runs, std::mem_fn(&Run::is_before_window));
  return all;
}

// A run is compared with its model if most of its excess comes from being in a slower workload. Such runs may be
// many, so the n-th slowest of a workload ranks with an n-th of its excess. That leaves room for the stalls of others.
void add_candidates(std::vector<SlowCandidate>& candidates, const Trace& trace, ModelPeers& model, Counting counting) {
  std::vector<int64_t> times;
  leave_out_kept_runs(model.all);
  for (const Run* run : model.all.runs) times.push_back(run->duration_ns());
  model.all.usual_ns = lower_median(times);
  for (auto& [workload, own] : model.by_workload) {
    const std::vector<const Run*> all_own = leave_out_kept_runs(own);
    // Where sizes differ, the usual time must be a real run's, as the usual size is.
    times.clear();
    for (const Run* run : own.runs) times.push_back(run->duration_ns());
    own.usual_ns = trace.work_of(*own.runs[0]).size ? lower_median(times) : median_of(times, std::identity());
    const bool has_others = model.by_workload.size() > 1;
    const size_t first = candidates.size();
    for (const Run* run : all_own) {
      if (run->counts(counting) || (run->is_before_window && !run->is_left_out(counting)))
        candidates.push_back({run, &own, has_others, run->duration_ns() - own.usual_ns});
    }
    const auto usual_ns = static_cast<double>(model.all.usual_ns);
    if (!has_others || static_cast<double>(own.usual_ns) < far_above * usual_ns) continue;
    const auto added = std::span(candidates).subspan(first);
    std::ranges::stable_sort(added, std::greater(), &SlowCandidate::rank_ns);
    int64_t place = 0;
    for (SlowCandidate& candidate : added) {
      const bool is_slow_in_workload = candidate.rank_ns > own.usual_ns - model.all.usual_ns;
      if (is_slow_in_workload || static_cast<double>(candidate.run->duration_ns()) < far_above * usual_ns) continue;
      candidate = {candidate.run, &model.all, false, candidate.rank_ns};
      candidate.rank_ns = std::max(candidate.rank_ns, candidate.excess_ns() / ++place);
    }
  }
}

}  // namespace

std::vector<SlowRun> slowest_runs(const Trace& trace, const Breakdown& breakdown, size_t count, Counting counting) {
  std::map<std::pair<uint32_t, std::string_view>, ModelPeers> models;
  for (const Run& run : trace.runs) {
    if (run.warm_up && counting.spans == Counting::steady_runs && !run.is_chosen) continue;
    ModelPeers& model = models[{trace.sites[run.site].model, trace.work_of(run).phase}];
    model.all.runs.push_back(&run);
    model.by_workload[run.workload].runs.push_back(&run);
  }
  std::vector<SlowCandidate> candidates;
  for (auto& [key, model] : models) add_candidates(candidates, trace, model, counting);
  const auto by_rank = [](const SlowCandidate& one) { return std::pair(one.rank_ns, one.run); };
  const auto listed = std::span(candidates).first(std::min(count, candidates.size()));
  std::ranges::partial_sort(candidates, candidates.begin() + std::ssize(listed), std::greater(), by_rank);
  std::ranges::stable_sort(listed, std::greater(), &SlowCandidate::excess_ns);

  RunExplainer explainer(trace, breakdown, listed.size());
  std::vector<SlowRun> slowest;
  for (const SlowCandidate& candidate : listed) {
    SlowRun& slow = slowest.emplace_back(explainer.compare(*candidate.run, *candidate.peers));
    slow.is_among_workloads = candidate.is_among_workloads || !trace.work_of(*candidate.run).phase.empty();
  }
  return slowest;
}

SlowRun compared_with(const Trace& trace, const Breakdown& breakdown, const Run& run, std::vector<const Run*> others) {
  Peers peers{std::move(others)};
  peers.usual_ns = median_of(peers.runs, std::mem_fn(&Run::duration_ns));
  return RunExplainer(trace, breakdown, 1).compare(run, peers);
}

}  // namespace opscope
