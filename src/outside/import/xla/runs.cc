#include "outside/import/xla/runs.h"

#include "common/base/saturating.h"
#include "common/base/units.h"

namespace opscope::xla {
namespace {

// The events of a role that are in no other such event of their thread.
std::vector<FoundRun> outermost(const Events& events, EventRole role) {
  std::vector<FoundRun> found;
  std::vector<int64_t> end_on_lane(events.builder.trace.lanes.size(), -1);
  for (const Event& event : events.all) {
    if (events.label_of(event).role != role || event.end_ns() <= end_on_lane[event.lane]) continue;
    end_on_lane[event.lane] = event.end_ns();
    found.push_back({event.start_ns, event.end_ns(), &event});
  }
  return found;
}

// JAX returns from a call before its work is done. A step that does not wait for the result times only the dispatch.
bool hold_their_work(const std::vector<FoundRun>& steps, const std::vector<Execution>& executions) {
  int64_t held_ns = 0;
  int64_t late_ns = 0;
  size_t steps_with_work = 0;
  size_t between_steps = 0;
  auto next = steps.begin();
  auto last_with_work = next;
  int64_t end_of_steps_ns = -1;
  for (const Execution& execution : executions) {
    for (; next != steps.end() && next->start_ns <= execution.start_ns; ++next)
      end_of_steps_ns = std::max(end_of_steps_ns, next->end_ns);
    if (execution.start_ns > end_of_steps_ns) {
      between_steps += next != steps.begin() ? 1 : 0;
      continue;
    }
    int64_t& sum = execution.end_ns <= end_of_steps_ns ? held_ns : late_ns;
    sum = add(sum, execution.end_ns - execution.start_ns);
    steps_with_work += std::exchange(last_with_work, next) != next ? 1 : 0;
  }
  // What starts after a step may be other work, unless most steps had none.
  const bool starts_late = between_steps > 0 && 2 * steps_with_work <= steps.size();
  return !starts_late && late_ns <= held_ns / 10;
}

// Returns how many runs it marked.
int64_t mark_compiling(std::vector<FoundRun>& runs, const std::vector<FoundRun>& compilations) {
  std::set<std::pair<uint32_t, int64_t>> starts;
  for (const FoundRun& compilation : compilations) starts.emplace(compilation.event->lane, compilation.start_ns);
  for (FoundRun& run : runs) {
    const auto next = starts.lower_bound({run.event->lane, run.start_ns});
    run.compiled = next != starts.end() && *next < std::pair(run.event->lane, run.end_ns);
  }
  return std::ranges::count(runs, true, &FoundRun::compiled);
}

// A report counts a warm-up run if no other did the same work, and compiling would then be taken for latency. So a run
// that compiled stays only if another run, which did not, has the same name and the same HLO operations.
void drop_unrepeated_compiling(std::vector<FoundRun>& runs, const Events& events) {
  std::vector<std::set<uint32_t>> labels;
  for (const FoundRun& run : runs) labels.push_back({run.event->label});
  for (const Event& event : events.all) {
    if (events.label_of(event).role != EventRole::hlo_operation) continue;
    if (const FoundRun* run = run_at(runs, event.start_ns))
      labels[static_cast<size_t>(run - runs.data())].insert(event.label);
  }
  std::set<std::set<uint32_t>> steady;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (!runs[i].compiled) steady.insert(labels[i]);
  }
  std::vector<FoundRun> kept;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (steady.contains(labels[i])) kept.push_back(runs[i]);
  }
  runs = std::move(kept);
}

Warning warning_of(const std::vector<FoundRun>& compilations, std::string_view effect) {
  int64_t compiling_ns = 0;
  for (const FoundRun& compilation : compilations) compiling_ns = add(compiling_ns, compilation.event->duration_ns);
  return Warning{"compiled-in-profile", fmt::format("tracing and compiling took {} of the profile; {}",
                                                    format_duration(static_cast<double>(compiling_ns)), effect)};
}

}  // namespace

const FoundRun* run_at(const std::vector<FoundRun>& runs, int64_t time_ns) {
  const auto after = std::ranges::upper_bound(runs, time_ns, {}, &FoundRun::start_ns);
  return after != runs.begin() && time_ns <= after[-1].end_ns ? &after[-1] : nullptr;
}

std::vector<FoundRun> find_runs(const Events& events, const std::vector<Execution>& executions, Warnings& warnings) {
  const std::vector<FoundRun> compilations = outermost(events, EventRole::compiling);
  std::string effect = "none of that time is in a run";
  std::vector<FoundRun> runs;
  for (const EventRole role : {EventRole::step, EventRole::function_call}) {
    runs = outermost(events, role);
    if (role == EventRole::step && !runs.empty() && !hold_their_work(runs, executions)) {
      warnings.push_back(Warning{"steps-end-early",
                                 "the steps end before their work does, so each execution of a program is a run "
                                 "instead; to time the steps, call jax.block_until_ready() inside each"});
      continue;
    }
    if (const int64_t slowed = mark_compiling(runs, compilations); slowed > 0) {
      const std::string_view noun = role == EventRole::step ? "step" : "call";
      effect =
          slowed < std::ssize(runs)
              ? fmt::format("that slowed {} of {}, which the latency leaves out", slowed,
                            plural(std::ssize(runs), noun))
              : fmt::format("that slowed every {0}, so no {0} is a run; to time them, repeat one on the same shapes",
                            noun);
      drop_unrepeated_compiling(runs, events);
    }
    if (!runs.empty()) break;
  }
  if (runs.empty() && !executions.empty()) {
    warnings.push_back(Warning{"dispatch-left-out",
                               "each run is one execution of a compiled program, so the latency leaves out the time to "
                               "dispatch it; for the latency that the caller sees, put each call and its "
                               "jax.block_until_ready() in a jax.profiler.StepTraceAnnotation"});
    for (const Execution& execution : executions)
      runs.push_back({execution.start_ns, execution.end_ns, nullptr, execution.module});
  }
  if (!compilations.empty()) warnings.push_back(warning_of(compilations, effect));
  return runs;
}

}  // namespace opscope::xla
