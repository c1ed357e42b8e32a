#include "outside/analysis/generation/find_steps.h"

#include <algorithm>
#include <array>
#include <map>

#include "common/graph/phases.h"
#include "outside/analysis/counted_time.h"
#include "outside/analysis/generation/requests.h"
#include "outside/trace/site_splitter.h"

namespace opscope {
namespace {

constexpr size_t no_step = SIZE_MAX;

// Finds the step that a span belongs to, by the rules that decide which run counts it.
class StepsOfSpans {
 public:
  StepsOfSpans(const Trace& trace, std::span<const Pass> passes) : trace_(trace), steps_(trace.steps) {
    const CountedTime counted(trace, Counting::all_runs);
    for (size_t i = 0; i < passes.size(); ++i) {
      const Run* run = passes[i].step.run == Step::no_run ? nullptr : &trace.runs[passes[i].step.run];
      if (run != nullptr && run->thread != 0) by_owner_[{run->process, run->thread}].push_back(i);
      by_owner_[{run != nullptr && run->thread != 0 ? run->process : 0, 0}].push_back(i);
    }
    for (const Lane& lane : trace.lanes) of_lane_.push_back(&by_owner_[counted.owner_of(lane)]);
  }

  // The result is not an optional, because copying one for each of millions of spans takes longer than the search.
  size_t find(const Lane& lane, size_t span) {
    const bool has_call = lane.device && lane.launches[span].called_ns != unknown_time;
    const size_t owner = has_call ? lane.launches[span].lane : static_cast<size_t>(&lane - trace_.lanes.data());
    const int64_t time = has_call ? lane.launches[span].called_ns : lane.start_ns[span];
    if (owner != owner_ || time < valid_.start || time >= valid_.end) look_up(owner, time);
    if (time >= latest_end_ns_ || (lane.device && lane.launches[span].predates_trace)) return no_step;
    // A range around a whole request may start together with its first step.
    const bool outlasts = lane.end_ns(span) > latest_end_ns_ && trace_.sites[lane.site[span]].level == Level::scope;
    return outlasts ? no_step : latest_;
  }

 private:
  void look_up(size_t lane, int64_t time) {
    const std::vector<size_t>& own = *of_lane_[lane];
    const auto after = std::ranges::upper_bound(own, time, {}, [&](size_t step) { return steps_[step].start_ns; });
    owner_ = lane;
    latest_ = after == own.begin() ? no_step : after[-1];
    latest_end_ns_ = latest_ == no_step ? INT64_MIN : steps_[latest_].end_ns;
    valid_ = {latest_ != no_step ? steps_[latest_].start_ns : INT64_MIN,
              after == own.end() ? INT64_MAX : steps_[*after].start_ns};
  }

  const Trace& trace_;
  const std::vector<Step>& steps_;
  std::map<CountedTime::Owner, std::vector<size_t>> by_owner_;
  std::vector<const std::vector<size_t>*> of_lane_;
  // The last result of look_up(), and the lane and the times that it holds for.
  size_t latest_ = no_step;
  int64_t latest_end_ns_ = INT64_MIN;
  size_t owner_ = SIZE_MAX;
  Interval valid_{};
};

// Also makes each step last until its work on devices has ended.
void split_by_phase(Trace& trace, std::span<const Pass> passes) {
  constexpr std::array<std::string_view, 4> names = {"", phases::prefill, phases::decode, phases::encoder};
  std::vector<size_t> phase_of_step;
  for (const Step& step : trace.steps)
    phase_of_step.push_back(static_cast<size_t>(std::ranges::find(names, step.phase) - names.begin()));
  std::vector<std::array<uint32_t, names.size()>> variants(trace.sites.size());
  for (const Site& site : trace.sites) {
    if (site.role != Role::work || site.model == site.id || !site.phase.empty()) variants[site.id].fill(site.id);
  }

  StepsOfSpans steps(trace, passes);
  std::vector<int64_t> done_ns(trace.steps.size());
  SiteSplitter splitter(trace);
  splitter.move_calls([&](const Lane& lane, size_t span) {
    const size_t step = steps.find(lane, span);
    if (step != no_step && lane.device) done_ns[step] = std::max(done_ns[step], lane.end_ns(span));
    const size_t phase = step != no_step ? phase_of_step[step] : 0;
    uint32_t& variant = variants[lane.site[span]][phase];
    if (variant == 0 && lane.site[span] != 0) {
      variant = splitter.add_variant(lane.site[span], lane.shapes[span]);
      trace.sites[variant].phase = names[phase];
    }
    return variant;
  });
  for (size_t i = 0; i < done_ns.size(); ++i) trace.steps[i].end_ns = std::max(trace.steps[i].end_ns, done_ns[i]);
}

void label_runs(Trace& trace, std::span<const Pass> passes) {
  std::map<int64_t, const Pass*> last_prefill;  // by request
  for (const Pass& pass : passes) {
    if (pass.step.phase == phases::prefill) last_prefill[pass.step.request] = &pass;
  }
  for (const Pass& pass : passes) {
    const Step& step = pass.step;
    if (step.run == Step::no_run || !(pass.fills_run || pass.is_nested_encoder)) continue;
    // A run that encodes a source only to predict its language is nearly all encoder.
    if (trace.work_of(trace.runs[step.run]).phase == phases::encoder && step.phase == phases::prefill &&
        last_prefill[step.request] != &pass)
      continue;
    for (const size_t run : {step.run, pass.head_run}) {
      if (run == Step::no_run) continue;
      trace.work_to_fill(run) = {step.phase,
                                 step.phase == phases::decode ? step.context.value_or(step.tokens) : step.tokens};
    }
  }
}

}  // namespace

void find_steps(Trace& trace) {
  if (!trace.steps.empty()) return;
  std::vector<Pass> passes = find_passes(trace);
  const bool are_all_marked = std::ranges::none_of(passes, [](const Pass& pass) { return pass.step.phase.empty(); });
  passes = join_into_requests(trace, std::move(passes));
  if (passes.empty()) return;
  for (const Pass& pass : passes) trace.steps.push_back(pass.step);
  label_runs(trace, passes);
  if (!are_all_marked) split_by_phase(trace, passes);
}

}  // namespace opscope
