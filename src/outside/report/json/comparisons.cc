// The JSON of `compare`, `tune` and sweeps.

#include <cmath>

#include "outside/analysis/grouping.h"
#include "outside/report/json/objects.h"
#include "outside/report/json/run_arguments.h"

namespace opscope {
namespace {

Json side_json(const ComparedSide& side) {
  return object({{"name", side.name},
                 {"format", or_null(side.format)},
                 {"model", or_null(side.measurement, model_json)},
                 {"cores", side.cores ? Json(side.cores->cores) : Json()},
                 {"latency", or_null(side.latency, latency_json)},
                 {"peak_bytes", side.measurement ? Json(side.measurement->memory.peak_bytes) : Json()}});
}

Json change_json(const LayerChange& layer, const Difference& found) {
  Json json = object({{"name", layer.name},
                      {"kind", name_of(layer.kind)},
                      {"a_layers", layer.a_layers},
                      {"b_layers", layer.b_layers},
                      {"a_ns", or_null(layer.a_ns)},
                      {"b_ns", or_null(layer.b_ns)}});
  if (layer.ratio)
    set_fields(json, {{"verdict", name_of(verdict_of(*layer.ratio, found.margin))},
                      {"ratio", layer.ratio->estimate},
                      {"interval", interval_json(*layer.ratio)}});
  if (found.accuracy) {
    const LayerError& error = layer.error;
    set_fields(json, {{"relative_error", or_null(error.relative_error)},
                      {"added_error", or_null(error.added_error)},
                      {"saturated", or_null(error.saturated)},
                      {"problem", or_null(error.problem)},
                      {"position", or_null(error.position)},
                      {"a_tensor", or_null(error.a_tensor)},
                      {"b_tensor", or_null(error.b_tensor)}});
  }
  return json;
}

Json block_change_json(const BlockChange& block, const Difference& found) {
  Json json = object({{"path", block.path},
                      {"parent", or_null(block.parent)},
                      {"repeats", block.repeats},
                      {"model", or_null(block.model)},
                      {"a_ns", or_null(block.a_ns)},
                      {"b_ns", or_null(block.b_ns)}});
  if (found.accuracy) json["added_error"] = or_null(block.added_error);
  return json;
}

Json accuracy_json(const Difference& found) {
  const auto name_of_layer = [&](uint32_t group) { return found.layer_of_group(group).name; };
  const auto side_key = [](uint32_t side) { return side == 0 ? "a" : "b"; };
  const auto nonfinite_json = [&](const FirstNonfinite& first) {
    return object({{"side", side_key(first.side)},
                   {"layer", name_of_layer(first.layer)},
                   {"value", first.is_nan ? "nan" : "infinity"},
                   {"example", or_null(first.example)}});
  };
  const auto delegate_json = [&](const UndoneDelegate& undone) {
    return object({{"side", side_key(undone.side)},
                   {"output_error", or_null(undone.output_error)},
                   {"outputs_agree", undone.outputs_agree}});
  };
  const auto advice_json = [&](const FloatAdvice& advice) {
    return object({{"side", side_key(advice.side)},
                   {"layers", list(advice.layers, name_of_layer)},
                   {"error", std::isfinite(advice.error) ? Json(advice.error) : Json()},
                   {"expected_error", advice.expected_error},
                   {"cost_ns", found.cost_of_advice_ns()},
                   {"code", or_null(advice.code)}});
  };
  const Accuracy& accuracy = *found.accuracy;
  return object({{"examples", accuracy.examples},
                 {"first_nonfinite", or_null(accuracy.first_nonfinite, nonfinite_json)},
                 {"undone_delegates", list(accuracy.undone_delegates, delegate_json)},
                 {"advice", or_null(accuracy.advice, advice_json)},
                 {"error_is_spread", accuracy.found_no_advice}});
}

Json gate_json(const Difference& found) {
  Json json = object({{"limit", or_null(found.gate)}, {"failed", found.fails_gate()}});
  if (found.is_time_gate_unsure()) json["unsure"] = true;
  if (found.error_limit) {
    set_fields(json, {{"error_limit", *found.error_limit},
                      {"error_failed", found.fails_error_gate()},
                      {"error_unsure", found.is_error_gate_unsure()},
                      {"outputs_mismatch", largest_error(found.outputs) == INFINITY},
                      {"time_failed", found.fails_time_gate()}});
  }
  return json;
}

Json trial_json(const Trial& trial) {
  return object({{"settings", settings_json(trial.settings)},
                 {"outcome", outcome_names[static_cast<size_t>(trial.outcome)]},
                 {"ratio", or_null(trial.ratio)},
                 {"relative_error", or_null(trial.relative_error)},
                 {"problem", or_null(trial.problem)}});
}

Json configuration_json(const ModelOptions& options, const std::optional<Latency>& latency) {
  return object({{"threads", options.threads},
                 {"settings", settings_json(options.settings)},
                 {"arguments", run_arguments(options)},
                 {"latency", or_null(latency, latency_json)}});
}

}  // namespace

Json output_json(const OutputDifference& output) {
  Json json = object({{"name", output.name},
                      {"max_abs_diff", or_null(output.max_abs_diff)},
                      {"cosine", or_null(output.cosine)},
                      {"relative_error", or_null(output.relative_error)},
                      {"problem", or_null(output.problem)}});
  if (!output.example.empty()) json["example"] = output.example;
  if (output.top1_agreement)
    set_fields(json, {{"predictions", output.predictions},
                      {"top1_agreement", *output.top1_agreement},
                      {"kl_divergence", or_null(output.kl_divergence)}});
  return json;
}

Json interval_json(const Ratio& ratio, double offset) {
  return ratio.low && ratio.high ? Json(std::vector{*ratio.low + offset, *ratio.high + offset}) : Json();
}

Json comparison_json(const Difference& found, std::span<const LayerChange> layers) {
  Json json = object({{"schema", json_schema},
                      {"verdict", name_of(found.verdict)},
                      {"ratio", found.ratio.estimate},
                      {"interval", interval_json(found.ratio)},
                      {"margin", found.margin},
                      {"pairs", found.pairs},
                      {"gate", found.has_gate() ? gate_json(found) : Json()},
                      {"a", side_json(found.a)},
                      {"b", side_json(found.b)},
                      {"outputs", list(found.outputs, output_json)},
                      {"large_error", found.has_large_error()},
                      {"made_up_inputs", found.inputs_are_made_up},
                      {"difference_ns", found.difference_ns},
                      {"layers", list(layers, [&](const LayerChange& layer) { return change_json(layer, found); })},
                      {"blocks", list(block_changes(found.layers),
                                      [&](const BlockChange& block) { return block_change_json(block, found); })},
                      {"remainder_ns", found.remainder_ns()}});
  if (found.accuracy) {
    const auto worst_json = [&](uint32_t group) { return change_json(found.layer_of_group(group), found); };
    set_fields(json,
               {{"worst_layer", or_null(found.accuracy->worst_layer, worst_json)}, {"accuracy", accuracy_json(found)}});
  }
  return with_warnings(std::move(json), found.warnings);
}

std::string to_json(const Difference& found, std::span<const LayerChange> layers) {
  return dump(comparison_json(found, layers));
}

Json tuning_json(const Tuning& tuning) {
  const auto knob_json = [](const Knob& knob) {
    return list(knob, [](const Choice& choice) { return settings_json(choice.settings); });
  };
  const Json confirmation = object({{"verdict", name_of(tuning.verdict.value_or(Verdict::unsure))},
                                    {"ratio", tuning.ratio.estimate},
                                    {"interval", interval_json(tuning.ratio)},
                                    {"pairs", tuning.pairs},
                                    {"changes", settings_json(tuning.changes)}});
  Json json =
      object({{"schema", json_schema},
              {"for", objective_names[static_cast<size_t>(tuning.options.objective)]},
              {"improved", tuning.improved},
              {"start", configuration_json(tuning.start, tuning.start_latency)},
              {"best", configuration_json(tuning.best, tuning.improved ? tuning.best_latency : tuning.start_latency)},
              {"code", tuning.code},
              {"confirmation", tuning.verdict ? confirmation : Json()},
              {"tolerance", tuning.options.tolerance},
              {"knobs", list(tuning.knobs, knob_json)},
              {"trials", list(tuning.trials, trial_json)}});
  return with_warnings(std::move(json), tuning.warnings);
}

std::string to_json(const Tuning& tuning) { return dump(tuning_json(tuning)); }

Json sweep_json(std::span<const SweptProfile> sweep, const View& view) {
  const auto swept_json = [&](const SweptProfile& point) {
    Json json = profile_json(point.profile, rows_in_view(point.profile.breakdown.rows, view));
    json["varied"] = settings_json(point.varied);
    return json;
  };
  return list(sweep, swept_json);
}

std::string to_json(std::span<const SweptProfile> sweep, const View& view) {
  return dump(object({{"schema", json_schema}, {"sweep", sweep_json(sweep, view)}}));
}

}  // namespace opscope
