// The table of findings, and the loop that runs their detectors and ranks the results.

#include "outside/findings/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "common/base/units.h"
#include "outside/analysis/code/sampled_code.h"
#include "outside/findings/detectors.h"

namespace opscope {
namespace findings {
namespace {

// Savings below this are not reported, because they are within the overhead that a probe adds.
constexpr double min_saving_ns = 2000;

// The workloads that are examined: the one with the most time, and a few more that have this share of the time.
constexpr double min_workload_share = 0.05;
constexpr size_t most_workloads = 4;

// What a finding is worked out from.
enum class Basis : uint8_t { operators, operators_and_peaks, whole_runs, first_run, whole_trace };

struct Rule {
  std::string_view id;
  // The smallest saving that is reported, as a share of a run. It is low where the cause is certain, and 0 where the
  // detector applies its own threshold.
  double min_share;
  Detector detect = nullptr;  // the detector that works for any runtime
  Basis basis = Basis::operators;
  Detector Faults::* of_model = nullptr;      // the detector of the runtime that ran the model
  Detector Faults::* of_operators = nullptr;  // the detectors of the runtimes whose dialects the trace has
};

// An operator's time goes to the first finding that explains it, so causes are listed before their symptoms.
constexpr auto rules = std::to_array<Rule>({
    {"not-delegated", 0.05, not_delegated},
    {.id = "cpu-fallback", .min_share = 0.02, .of_model = &Faults::cpu_fallback},
    {.id = "slow-quantized-conv", .min_share = 0.02, .of_model = &Faults::slow_quantized_conv},
    {"unfolded-batchnorm", 0.01, unfolded_batchnorm},
    {.id = "low-optimization", .min_share = 0.02, .of_model = &Faults::low_optimization},
    {"float-in-quantized", 0.02, float_in_quantized},
    {.id = "fallback-kernel", .min_share = 0.03, .of_operators = &Faults::fallback_kernel},
    {.id = "layout-churn", .min_share = 0.05, .detect = layout_churn, .of_operators = &Faults::layout_churn},
    {"scalar-code", 0.05, scalar_code},
    {"python-bound", 0.1, python_bound, Basis::whole_runs},
    {"fresh-pages", 0.05, fresh_pages, Basis::whole_runs},
    {"thread-imbalance", 0.05, thread_imbalance},
    {"far-from-peak", 0.1, far_from_peak, Basis::operators_and_peaks},
    {"throttled", 0.02, throttled, Basis::whole_runs},
    {"too-many-threads", 0.005, too_many_threads, Basis::whole_runs},
    {"spinning", 0.01, spinning},
    {"busy-machine", 0.03, busy_machine, Basis::whole_runs},
    {"slows-when-hot", 0.05, slows_when_hot, Basis::whole_runs},
    {"slow-first-run", 0, slow_first_run, Basis::first_run},
    {.id = "graph-break", .min_share = 0, .basis = Basis::whole_trace, .of_operators = &Faults::graph_break},
    {.id = "recompilation", .min_share = 0, .basis = Basis::whole_trace, .of_operators = &Faults::recompilation},
    {"device-sync", 0, device_sync},
    {"launch-bound", 0.03, launch_bound},
    {"leak", 0, leak, Basis::whole_trace},
    {"grown-arena", 0, grown_arena, Basis::whole_trace},
});

// Whether the rule's finding would rest on numbers that a warning casts doubt on.
bool is_withheld(const Rule& rule, const Breakdown& breakdown) {
  if (rule.basis == Basis::operators_and_peaks && std::ranges::any_of(breakdown.rows, &Row::is_above_peak)) return true;
  // When most of the work is not seen, only the findings about whole runs still hold.
  return breakdown.gap_cause == GapCause::computing &&
         (rule.basis == Basis::operators || rule.basis == Basis::operators_and_peaks);
}

// Runs all of a rule's detectors, and returns the problem with the largest saving.
std::optional<Problem> largest_problem(const Rule& rule, const FindingContext& context) {
  std::optional<Problem> largest;
  const auto consider = [&](Detector detect) {
    auto problem = detect != nullptr ? detect(context) : std::nullopt;
    if (problem && (!largest || problem->saving_ns > largest->saving_ns)) largest = std::move(problem);
  };
  consider(rule.detect);
  if (rule.of_model != nullptr) consider(context.runtime.advice.faults.*rule.of_model);
  if (rule.of_operators != nullptr) {
    for (const Runtime* runtime : context.runtimes_of_rows()) consider(runtime->advice.faults.*rule.of_operators);
  }
  return largest;
}

std::vector<Finding> apply_rules(FindingContext& context, bool (*applies)(const Rule&)) {
  std::vector<Finding> found;
  if (context.run_ns <= 0) return found;
  for (const Rule& rule : rules) {
    if (!applies(rule) || is_withheld(rule, context.breakdown)) continue;
    auto problem = largest_problem(rule, context);
    if (!problem || !std::isfinite(problem->saving_ns)) continue;
    const double max_ns = std::min<double>(problem->is_paid_once ? latest_time_ns : context.run_ns, latest_time_ns);
    const double saving_ns = std::clamp(problem->saving_ns, 0.0, max_ns);
    if (rule.min_share > 0 && saving_ns < std::max(rule.min_share * context.work_ns(), min_saving_ns)) continue;
    context.mark_explained(problem->rows);
    found.push_back({.id = std::string(rule.id),
                     .message = std::move(problem->message),
                     .evidence = std::move(problem->evidence),
                     .fix = std::move(problem->fix),
                     .saving_ns = static_cast<int64_t>(saving_ns),
                     .share = problem->is_paid_once || problem->saving_bytes
                                  ? std::nullopt
                                  : std::optional(saving_ns / context.run_ns),
                     .measured = problem->measured,
                     .saving_bytes = problem->saving_bytes});
  }
  std::ranges::stable_sort(found, std::greater(), &Finding::saving_ns);
  return found;
}

std::vector<const WorkloadUse*> main_workloads(std::span<const WorkloadUse> workloads, const Breakdown& whole) {
  std::vector<const WorkloadUse*> main = longest_workloads(workloads, most_workloads);
  const double least_ns = min_workload_share * static_cast<double>(whole.profiled_ns);
  while (main.size() > 1 && static_cast<double>(main.back()->profiled_ns) < least_ns) main.pop_back();
  return main;
}

std::vector<Finding> findings_of_workload(const FindingContext& whole, const WorkloadUse& use) {
  const Trace& trace = whole.trace;
  Counting counting = whole.counting;
  counting.workload = use.index;
  Breakdown breakdown = break_down(trace, counting);
  add_sampled_code(breakdown, trace, counting);
  breakdown.heap = whole.breakdown.heap;
  const std::vector<DeviceUse> devices = device_use(trace, counting);
  FindingContext context(trace, breakdown, use.latency, devices, count_launches(trace, counting), counting);
  return apply_rules(
      context, [](const Rule& rule) { return rule.basis != Basis::first_run && rule.basis != Basis::whole_trace; });
}

// The first run is judged once, by a detector that finds the runs like it. A finding that several workloads have is
// listed for the one in which it saves the most time.
std::vector<Finding> findings_by_workload(FindingContext& whole, std::span<const WorkloadUse> workloads) {
  std::multimap<double, Finding, std::greater<>> ranked;
  for (Finding& finding : apply_rules(whole, [](const Rule& rule) { return rule.basis == Basis::first_run; })) {
    finding.workload = whole.trace.workloads[workload_of_first_run(whole)].name;
    ranked.emplace(static_cast<double>(finding.saving_ns), std::move(finding));
  }
  for (const WorkloadUse* use : main_workloads(workloads, whole.breakdown)) {
    for (Finding& finding : findings_of_workload(whole, *use)) {
      finding.workload = use->name;
      ranked.emplace(static_cast<double>(finding.saving_ns) * static_cast<double>(use->runs) / whole.runs,
                     std::move(finding));
    }
  }
  std::vector<Finding> found;
  for (auto& [mean_saving_ns, finding] : ranked) {
    if (const auto same = std::ranges::find(found, finding.id, &Finding::id); same != found.end()) {
      same->evidence.push_back(fmt::format("the workload {} has it too, with a saving of about {} in each run",
                                           finding.workload, format_duration(static_cast<double>(finding.saving_ns))));
    } else {
      finding.message += ", in the workload " + finding.workload;
      found.push_back(std::move(finding));
    }
  }
  return found;
}

}  // namespace
}  // namespace findings

std::vector<Finding> findings_of(const Trace& trace, const Breakdown& breakdown, const std::optional<Latency>& latency,
                                 std::span<const DeviceUse> devices, const LaunchCounts& launches, Counting counting,
                                 std::span<const WorkloadUse> workloads) {
  findings::FindingContext context(trace, breakdown, latency, devices, launches, counting);
  if (workloads.size() <= 1) return findings::apply_rules(context, [](const findings::Rule&) { return true; });
  const auto is_about_trace = [](const findings::Rule& rule) { return rule.basis == findings::Basis::whole_trace; };
  return findings::joined(findings::findings_by_workload(context, workloads),
                          findings::apply_rules(context, is_about_trace));
}

}  // namespace opscope
