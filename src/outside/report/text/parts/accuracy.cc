#include "outside/report/text/parts/accuracy.h"

#include <cmath>

#include "common/base/text.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

Line predictions_line(const OutputDifference& output) {
  Line line{"Choices",
            {fmt::format("the top one agrees in {:.4g}% of {}", 100 * *output.top1_agreement,
                         plural(output.predictions, "prediction"))}};
  if (output.kl_divergence) line.parts.push_back(fmt::format("KL divergence {:.2g}", *output.kl_divergence));
  return line;
}

Line worst_layer_line(const Difference& found) {
  if (!found.accuracy->worst_layer) return {"Layers", {"none that was compared adds any error"}};
  const LayerChange& worst = found.layer_of_group(*found.accuracy->worst_layer);
  const LayerError& error = worst.error;
  if (!error.added_error) return {"Worst", {worst.name, error.problem}};
  if (*error.added_error < rounding_error)
    return {"Layers",
            {fmt::format("none that was compared adds an error above {}", relative_error(*error.added_error))}};
  Line line{"Worst", {worst.name, fmt::format("adds an error of {}", relative_error(*error.added_error))}};
  if (error.saturated > 0)
    line.parts.push_back(fmt::format("{} of its values saturate their range", relative_error(*error.saturated)));
  return line;
}

Line nonfinite_line(const Difference& found, const FirstNonfinite& first) {
  Line line{first.is_nan ? "NaN" : "Infinity",
            {fmt::format("the first is in {}", side_letters[first.side]), found.layer_of_group(first.layer).name}};
  if (!first.example.empty()) line.parts.push_back("on " + first.example);
  return line;
}

Line delegate_line(const UndoneDelegate& undone) {
  return {"Observed",
          {fmt::format("{}'s layers ran without its delegate", side_letters[undone.side]),
           undone.output_error
               ? fmt::format("its outputs {} {}", undone.outputs_agree ? "still agree, within" : "change by",
                             relative_error(*undone.output_error))
               : "its outputs change"}};
}

// The worst layer comes first. After a NaN, later layers have no figures.
Table errors_table(const Difference& found, size_t limit) {
  std::vector<const LayerChange*> layers;
  for (const LayerChange& layer : found.layers) {
    if (layer.error.added_error >= rounding_error ||
        (layer.group == found.accuracy->worst_layer && !layer.error.problem.empty()))
      layers.push_back(&layer);
  }
  std::ranges::stable_sort(layers, std::greater(),
                           [](const LayerChange* layer) { return layer->error.added_error.value_or(INFINITY); });
  layers.resize(std::min(layers.size(), limit));
  Table table{{{"LAYER", Cells::names}, {"KIND", Cells::words, true}, {"ADDS"}, {"ERROR"}, {"SATURATED"}, {"CHANGE"}}};
  for (const LayerChange* layer : layers) {
    const LayerError& error = layer->error;
    table.rows.push_back({layer->name, std::string(name_of(layer->kind)), error_cell(error.added_error),
                          error_cell(error.relative_error), error.saturated > 0 ? relative_error(*error.saturated) : "",
                          signed_duration(layer->change_ns())});
  }
  if (std::ranges::none_of(layers, [](const LayerChange* layer) { return layer->error.saturated > 0; }))
    table.remove_column(4);
  return table;
}

std::string advice_in_words(const Difference& found, const FloatAdvice& advice) {
  const int64_t cost_ns = found.cost_of_advice_ns();
  const std::string time =
      cost_ns > 0 ? fmt::format("a run should take about {} longer", duration(cost_ns)) : "a run should take no longer";
  const std::string error = std::isfinite(advice.error) ? "fall from " + relative_error(advice.error) + " to" : "be";
  return fmt::format(
      "Leave {} of {} in float, and keep the quantizer's other options: the outputs' error should {} about {}, and {}.",
      plural(std::ssize(advice.layers), "layer"), side_letters[advice.side], error,
      relative_error(advice.expected_error), time);
}

std::string sentence(const std::string& text, const Output& output) {
  return output.format == Format::text ? wrap(text, output.width, 0) : text + '\n';
}

// The code stays on one line, so that it can be copied.
std::string render_advice(const Difference& found, const FloatAdvice& advice, const Output& output) {
  const std::string code = printable(found.code_of_advice());
  return sentence(advice_in_words(found, advice), output) + (output.format == Format::text ? "  " : "\n    ") + code +
         '\n';
}

}  // namespace

std::string large_error_in_words(const Difference& found) {
  if (!found.has_large_error()) return "";
  const double error = *largest_error(found.outputs);
  return fmt::format("{} outputs {}", found.verdict == Verdict::unsure ? "B's" : "its",
                     std::isfinite(error) ? fmt::format("are {} off", relative_error(error)) : "do not match");
}

std::vector<Line> accuracy_lines(const Difference& found) {
  std::vector<Line> lines;
  const auto scores =
      std::ranges::find_if(found.outputs, [](const auto& output) { return output.top1_agreement.has_value(); });
  if (scores != found.outputs.end()) lines.push_back(predictions_line(*scores));
  if (!found.accuracy) return lines;
  lines.push_back(worst_layer_line(found));
  if (const auto& first = found.accuracy->first_nonfinite) lines.push_back(nonfinite_line(found, *first));
  for (const UndoneDelegate& undone : found.accuracy->undone_delegates) lines.push_back(delegate_line(undone));
  return lines;
}

std::string render_accuracy(const Difference& found, size_t layers, const Output& output) {
  if (!found.accuracy) return "";
  std::string text;
  if (const Table errors = errors_table(found, layers); !errors.rows.empty()) text += '\n' + render(errors, output);
  if (const auto& advice = found.accuracy->advice) text += '\n' + render_advice(found, *advice, output);
  if (found.accuracy->found_no_advice)
    text +=
        '\n' +
        sentence("On these inputs, leaving a few layers in float would not clearly lower the outputs' error.", output);
  return text;
}

}  // namespace opscope
