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

void mark_compiling(std::vector<FoundRun>& runs, const Events& events, Warnings& warnings) {
  std::set<std::pair<uint32_t, int64_t>> starts;
  int64_t compiling_ns = 0;
  for (const FoundRun& compiling : outermost(events, EventRole::compiling)) {
    starts.emplace(compiling.event->lane, compiling.start_ns);
    compiling_ns = add(compiling_ns, compiling.event->duration_ns);
  }
  if (starts.empty()) return;
  for (FoundRun& run : runs) {
    if (run.event == nullptr) continue;
    const auto next = starts.lower_bound({run.event->lane, run.start_ns});
    run.compiled = next != starts.end() && *next < std::pair(run.event->lane, run.end_ns);
  }
  const auto slowed = std::ranges::count(runs, true, &FoundRun::compiled);
  const std::string effect =
      slowed == 0 ? "none of that time is in a run"
                  : fmt::format("that slowed {} of {}, and such a run counts only if no other did the same work",
                                slowed, plural(std::ssize(runs), "run"));
  warnings.push_back(
      Warning{"compiled-in-profile", fmt::format("tracing and compiling took {} of the profile; {}",
                                                 format_duration(static_cast<double>(compiling_ns)), effect)});
}

}  // namespace

std::vector<FoundRun> find_runs(const Events& events, const std::vector<Execution>& executions, Warnings& warnings) {
  std::vector<FoundRun> runs = outermost(events, EventRole::step);
  if (!runs.empty() && !hold_their_work(runs, executions)) {
    warnings.push_back(Warning{"steps-end-early",
                               "the steps end before their work does, so each execution of a program is a run instead; "
                               "to time the steps, call jax.block_until_ready() inside each"});
    runs.clear();
  }
  if (runs.empty()) runs = outermost(events, EventRole::function_call);
  if (runs.empty()) {
    for (const Execution& execution : executions)
      runs.push_back({execution.start_ns, execution.end_ns, nullptr, execution.module});
  }
  mark_compiling(runs, events, warnings);
  return runs;
}

}  // namespace opscope::xla
