#include "outside/jobs/compare/compare.h"

#include <algorithm>
#include <cmath>

#include "common/base/units.h"
#include "outside/analysis/breakdown.h"
#include "outside/jobs/compare/compare_saved.h"
#include "outside/jobs/report/open_profile.h"
#include "outside/machine/load.h"
#include "outside/runtimes/observing.h"
#include "outside/targets/remote/remote_run.h"

namespace opscope {
namespace {

// Outputs whose relative error is above this differ by more than quantization would explain.
constexpr double largest_rounding_error = 0.25;
// Sixteen-bit floats usually stay below this.
constexpr double largest_unremarkable_error = 0.01;

// Reads `name` as a saved profile. Returns nullopt if it names a model instead.
Result<std::optional<Trace>> open_if_profile(const std::string& name) {
  if (is_meant_as_model(name)) return std::nullopt;
  auto trace = read_with_layers(name, {});
  // A file that is not a profile may be a damaged model. Treat it as one, since loading it gives a more useful error.
  if (!trace && trace.error().id == ErrorId::not_a_profile) return std::nullopt;
  return TRY(std::move(trace));
}

void add_warnings_of_sides(Warnings& warnings, const MeasuredComparison& measured) {
  for (const size_t side : {0, 1}) {
    for (const Warning& warning : (side == 0 ? measured.a : measured.b).measurement.warnings.all())
      warnings.push_back({warning.id, fmt::format("{}: {}", side_letters[side], warning.message)});
  }
}

void warn_if_outputs_differ(Difference& found) {
  for (const OutputDifference& output : found.outputs) {
    if (!output.is_readable || (output.problem.empty() && output.relative_error <= largest_rounding_error)) continue;
    const std::string how = output.problem.empty()
                                ? fmt::format("their relative error is {}, and they differ by up to {:.3g}",
                                              format_share(*output.relative_error), *output.max_abs_diff)
                                : output.problem;
    found.warnings.push_back(
        Warning{"outputs-differ", fmt::format("the sides do not compute the same \"{}\": {}", output.name, how)});
    return;
  }
}

void warn_if_unrelated(Difference& found) {
  int64_t products = 0;
  int64_t paired = 0;
  for (const LayerChange& layer : found.layers) {
    products += has_macs(layer.kind) ? 1 : 0;
    paired += has_macs(layer.kind) && layer.a_ns && layer.b_ns ? 1 : 0;
  }
  if (2 * paired >= products) return;
  found.warnings.push_back(
      Warning{"unrelated-models",
              fmt::format("these look like different models: only {} of {} convolutions and products are on both sides",
                          paired, products)});
}

void warn_if_gate_is_unsure(Difference& found) {
  if (found.is_error_gate_unsure()) {
    found.warnings.push_back(
        Warning{"gate-unsure",
                fmt::format("the gate could not judge the outputs' error, because not all values were compared{}",
                            found.fail_if_unsure ? "" : "; make this fail with --fail-if-unsure")});
  }
  if (!found.is_time_gate_unsure()) return;
  const std::string question =
      found.gate ? fmt::format("whether B is more than {} slower", format_share(*found.gate)) : "which side is faster";
  const std::string reason =
      found.ratio.low && found.ratio.high
          ? fmt::format("B takes between {:.3f} and {:.3f} times as long as A", *found.ratio.low, *found.ratio.high)
          : "there are too few samples for an interval";
  found.warnings.push_back(
      Warning{"gate-unsure", fmt::format("the gate could not judge {}: {}; measure for longer{}", question, reason,
                                         found.fail_if_unsure ? "" : ", or make this fail with --fail-if-unsure")});
}

// The profiles give each layer's share of a run. Those shares are applied to the unprofiled times, `a_ns` and `b_ns`.
std::vector<LayerChange> scaled_changes(const std::array<Trace, 2>& traces, int64_t a_ns, int64_t b_ns,
                                        const std::optional<Accuracy>& accuracy) {
  const auto [a, b] = timed_models(traces[0], traces[1]);
  return layer_changes(a, static_cast<double>(a_ns) / std::max(a.run_ns, 1.0), b,
                       static_cast<double>(b_ns) / std::max(b.run_ns, 1.0), accuracy ? accuracy->groups : align(a, b));
}

void add_accuracy(Difference& found, Accuracy accuracy) {
  if (accuracy.layers.size() != found.layers.size()) return;
  for (LayerChange& layer : found.layers) layer.error = std::move(accuracy.layers[layer.group]);
  accuracy.layers.clear();
  found.accuracy = std::move(accuracy);
  constexpr double most_growth = 100;  // of the error, from any one layer to the outputs
  const auto could_explain = [error = largest_error(found.outputs)](const LayerChange& layer) {
    return !layer.error.problem.empty() || layer.error.relative_error.value_or(0) * most_growth > error;
  };
  if (found.has_large_error() && std::ranges::none_of(found.layers, could_explain)) {
    found.warnings.push_back(Warning{"error-unexplained",
                                     "the layers that were compared do not explain the outputs' error; it may arise in "
                                     "a layer that was not compared, or that only one side has"});
  }
  if (found.inputs_are_made_up) {
    found.warnings.push_back(Warning{"made-up-inputs",
                                     "the errors are those on made-up inputs, which prove little about accuracy; give "
                                     "real ones with --inputs"});
  }
}

Difference difference_of(const ComparisonPlan& plan, const MeasuredComparison& measured) {
  const int64_t a_ns = measured.has_several_shapes ? measured.a.latency.mean_ns : *measured.a.latency.median_ns;
  Difference found{.a = {.name = plan.a.model,
                         .measurement = measured.a.measurement,
                         .latency = measured.a.latency,
                         .cores = measured.a.cores},
                   .b = {.name = plan.b.model,
                         .measurement = measured.b.measurement,
                         .latency = measured.b.latency,
                         .cores = measured.b.cores},
                   .verdict = measured.verdict,
                   .ratio = measured.ratio,
                   .pairs = measured.pairs,
                   .difference_ns = std::llround(static_cast<double>(a_ns) * (measured.ratio.estimate - 1))};
  add_warnings_of_sides(found.warnings, measured);
  append(found.warnings, measured.warnings);
  if (measured.outputs) {
    found.outputs = measured.outputs->differences;
    found.inputs_are_made_up = measured.outputs->inputs_are_made_up;
    found.outputs_cover_all_examples = measured.outputs->covers_all_examples;
    warn_if_outputs_differ(found);
  } else {
    found.warnings.push_back(
        Warning{"outputs-not-compared", "the sides cannot take the same input, so their outputs were not compared"});
  }
  warn_if_busy(found.warnings, measured.other_load);
  if (measured.traces) {
    found.layers = scaled_changes(*measured.traces, a_ns, a_ns + found.difference_ns, measured.accuracy);
    drop_layers_of_one_side(found);
    if (measured.accuracy) add_accuracy(found, *measured.accuracy);
  } else if (measured.traces.error().id != ErrorId::interrupted) {
    found.warnings.push_back(Warning{"no-layers", "the layers are unknown: " + measured.traces.error().message});
  }
  if (measured.interrupted)
    found.warnings.push_back(Warning{"interrupted", "interrupted: these are the pairs that had ended"});
  return found;
}

// A model that is compared with a saved profile is measured as `run` would measure it.
Result<SavedSide> as_saved_side(const ModelOptions& side, std::optional<Trace> profile, Budget budget,
                                const Progress& progress) {
  budget.set_time_ns = budget.time_ns;
  budget.time_ns = std::min(budget.time_ns, 5 * second_ns);
  if (!profile) profile = TRY(measure_run_on_target({.model = side, .budget = budget}, {}, progress));
  return SavedSide{side.model, std::move(*profile)};
}

Result<Difference> compare_sides(const ComparisonPlan& plan, const Progress& progress) {
  progress("reading", std::nullopt);
  std::optional<Trace> a_profile = TRY(open_if_profile(plan.a.model));
  std::optional<Trace> b_profile = TRY(open_if_profile(plan.b.model));
  if (!a_profile && !b_profile) return difference_of(plan, TRY(measure_comparison_on_target(plan, progress)));

  if (plan.with_accuracy || plan.error_limit) {
    return fail(
        ErrorId::usage,
        fmt::format("{} is a saved profile, which has no outputs to compare", (a_profile ? plan.a : plan.b).model),
        "give two models, or leave out --accuracy and --fail-if-error");
  }
  const auto has_options = [](const ModelOptions& side) { return side != ModelOptions{.model = side.model}; };
  if (a_profile && b_profile && (has_options(plan.a) || has_options(plan.b)))
    return fail(ErrorId::usage, "both sides are saved profiles, so nothing is run",
                "leave out the options of a run, such as --threads or --on");
  const SavedSide a = TRY(as_saved_side(plan.a, std::move(a_profile), plan.rule.budget, progress));
  const SavedSide b = TRY(as_saved_side(plan.b, std::move(b_profile), plan.rule.budget, progress));
  return compare_saved(a, b, plan.rule.margin);
}

}  // namespace

bool Difference::is_time_gate_unsure() const {
  if (!gate) return has_time_gate() && verdict == Verdict::unsure;
  const bool is_within_limit = ratio.high && *ratio.high <= 1 + *gate;
  return !is_within_limit && !is_past_limit();
}

bool Difference::is_error_gate_unsure() const {
  const bool compared_all = outputs_cover_all_examples && largest_error(outputs) &&
                            std::ranges::none_of(outputs, &OutputDifference::is_cut_short);
  return error_limit && !is_past_error_limit() && !compared_all;
}

bool Difference::has_large_error() const {
  return largest_error(outputs) > largest_unremarkable_error || is_past_error_limit();
}

const LayerChange& Difference::layer_of_group(size_t group) const {
  return *std::ranges::find(layers, group, &LayerChange::group);
}

int64_t Difference::cost_of_advice_ns() const {
  int64_t change_ns = 0;
  for (const uint32_t group : accuracy->advice->layers) change_ns += layer_of_group(group).change_ns();
  return accuracy->advice->side == 1 ? -change_ns : change_ns;
}

std::string Difference::code_of_advice() const {
  if (!accuracy->advice->code.empty()) return accuracy->advice->code;
  std::vector<std::string> names;
  for (const uint32_t group : accuracy->advice->layers) names.push_back(layer_of_group(group).name);
  return python_list(names);
}

int64_t Difference::remainder_ns() const {
  int64_t left_ns = difference_ns;
  for (const LayerChange& layer : layers) left_ns = add(left_ns, -layer.change_ns());
  return left_ns;
}

Result<Difference> compare(const ComparisonPlan& plan, const Progress& progress) {
  Difference found = TRY(compare_sides(plan, progress));
  warn_if_unrelated(found);
  found.margin = plan.rule.margin;
  found.gate = plan.rule.gate;
  found.error_limit = plan.error_limit;
  found.fail_if_unsure = plan.rule.fail_if_unsure;
  warn_if_gate_is_unsure(found);
  return found;
}

}  // namespace opscope
