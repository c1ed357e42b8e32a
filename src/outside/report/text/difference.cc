#include "outside/report/text/difference.h"

#include <cmath>

#include "common/base/text.h"
#include "outside/diff/timed_model.h"
#include "outside/machine/machine.h"
#include "outside/report/json/json.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/parts/accuracy.h"
#include "outside/report/text/parts/blocks.h"
#include "outside/report/text/parts/heading.h"

namespace opscope {
namespace {

constexpr size_t layers_shown = 8;
constexpr size_t benchmarks_shown = 30;
constexpr size_t outputs_shown = 3;

std::string joined(const std::vector<std::string>& names) { return fmt::format("{}", fmt::join(names, " + ")); }

std::string first_of(const std::vector<std::string>& names) {
  return names.size() < 2 ? joined(names) : fmt::format("{} +{}", names[0], names.size() - 1);
}

std::string time_in_words(const Difference& found) {
  const double ratio = found.ratio.estimate;
  switch (found.verdict) {
    case Verdict::same: return fmt::format("Same: B is within {} of A", format_share(found.margin));
    case Verdict::faster:
      return ratio > 0.5 ? fmt::format("Faster: B takes {} less time than A", format_share(1 - ratio))
                         : fmt::format("Faster: B is {:.2f} times as fast as A", 1 / ratio);
    case Verdict::slower:
      return ratio < 2 ? fmt::format("Slower: B takes {} more time than A", format_share(ratio - 1))
                       : fmt::format("Slower: B takes {:.2f} times as long as A", ratio);
    default:
      return found.ratio.low ? "Unsure: the difference may be noise" : "Unsure: there are too few samples to tell";
  }
}

std::string verdict_in_words(const Difference& found) {
  const std::string error = large_error_in_words(found);
  if (error.empty()) return time_in_words(found);
  const bool is_good_news = found.verdict == Verdict::faster || found.verdict == Verdict::same;
  return fmt::format("{}, {} {}", time_in_words(found), is_good_news ? "but" : "and", error);
}

Line side_line(const std::string& label, const ComparedSide& side, const ComparedSide& other) {
  Line line{label, {side.name}};
  if (!side.format.empty()) line.parts.push_back(side.format + " profile");
  if (!side.measurement) return line;
  const Measurement& measured = *side.measurement;
  line.parts.push_back(measured.runtime + " " + measured.runtime_version);
  line.parts.push_back(plural(measured.threads, "thread"));
  add_target(line.parts, measured.target);
  if (side.cores) line.parts.push_back(describe_cores(*side.cores));
  for (const Setting& setting : measured.settings) line.parts.push_back(setting.key + "=" + setting.value);
  if (other.measurement && input_shapes(measured.inputs) != input_shapes(other.measurement->inputs) &&
      !measured.inputs.empty())
    line.parts.push_back(input_shapes(measured.inputs));
  return line;
}

Line outputs_line(std::vector<OutputDifference> outputs) {
  if (std::ranges::all_of(outputs, [](const OutputDifference& output) { return output.max_abs_diff == 0; }))
    return {"Outputs", {"identical"}};
  std::ranges::stable_sort(outputs, std::greater(),
                           [](const OutputDifference& output) { return output.relative_error.value_or(INFINITY); });
  Line line{"Outputs"};
  for (const OutputDifference& output : std::span(outputs).first(std::min(outputs.size(), outputs_shown))) {
    line.parts.push_back(output.problem.empty()
                             ? fmt::format("\"{}\" differs by {:.3g}% (cosine {:.4f}, at most {:.3g})", output.name,
                                           *output.relative_error * 100, *output.cosine, *output.max_abs_diff)
                             : fmt::format("\"{}\": {}", output.name, output.problem));
  }
  if (outputs[0].problem.empty() && !outputs[0].example.empty()) line.parts.push_back("worst on " + outputs[0].example);
  if (outputs.size() > outputs_shown) line.parts.push_back(fmt::format("and {} more", outputs.size() - outputs_shown));
  return line;
}

std::string time_gate_outcome(const Difference& found) {
  if (!found.gate) return found.fails_time_gate() ? "failed: the verdict is unsure" : "passed: there is a verdict";
  const std::string limit = format_share(*found.gate);
  if (found.is_time_gate_unsure())
    return fmt::format("{}: B may or may not be more than {} slower", found.fails_time_gate() ? "failed" : "unsure",
                       limit);
  return found.fails_time_gate() ? fmt::format("failed: B is surely more than {} slower", limit)
                                 : fmt::format("passed: B is surely not more than {} slower", limit);
}

std::string error_gate_outcome(const Difference& found) {
  const std::string limit = fmt::format("{:g}%", 100 * *found.error_limit);
  if (found.is_error_gate_unsure())
    return fmt::format("{}: not all of the outputs' values were compared",
                       found.fails_error_gate() ? "failed" : "unsure");
  if (largest_error(found.outputs) == INFINITY) return "failed: the outputs do not match";
  return found.fails_error_gate() ? fmt::format("failed: the outputs are more than {} off", limit)
                                  : fmt::format("passed: the outputs are within {}", limit);
}

// The side that ran the examples of --inputs, if there were several.
const Measurement* side_with_examples(const Difference& found) {
  const auto& measured = found.a.measurement;
  return found.pairs > 0 && measured && measured->examples.size() > 1 ? &*measured : nullptr;
}

std::vector<Line> lines(const Difference& found) {
  std::vector<Line> all = {side_line("A", found.a, found.b),
                           side_line("B", found.b, found.a),
                           {"Time", {format_change(found.ratio.estimate)}}};
  Line& time = all.back();
  if (found.of_benchmarks) time.parts[0] += ", the geometric mean";
  if (const Measurement* side = side_with_examples(found))
    time.parts[0] += " over " + plural(std::ssize(side->examples), "example");
  if (found.ratio.low) time.parts.push_back("95% interval " + format_interval(found.ratio));
  time.parts.push_back(found.pairs > 0 ? plural(static_cast<int64_t>(found.pairs), "pair") + " of processes"
                                       : "drift is not controlled");
  if (!found.outputs.empty()) all.push_back(outputs_line(found.outputs));
  if (!found.outputs.empty() && found.inputs_are_made_up)
    all.back().parts.emplace_back("on made-up inputs; --input gives real ones");
  std::ranges::move(accuracy_lines(found), std::back_inserter(all));
  if (found.has_time_gate()) all.push_back({"Gate", {time_gate_outcome(found)}});
  if (found.error_limit) all.push_back({"Gate", {error_gate_outcome(found)}});
  return all;
}

std::string what_the_verdict_compares(const Difference& found) {
  const Measurement* side = side_with_examples(found);
  if (side != nullptr && ran_on_several_shapes(*side))
    return "the times for the whole set of examples, in which the long ones weigh more";
  return fmt::format("{}, while drift or a mix of input sizes can move one median more than the other",
                     found.pairs > 0 ? "each run of B with the run of A beside it"
                                     : "every stretch of B's runs with every one of A's");
}

// Says why the verdict's ratio is not that of the two medians in the table. It is empty unless a reader would notice.
// The page has the same rule and the same words.
std::string note_on_medians(const Difference& found) {
  constexpr double visible_factor = 1.01;
  if (found.of_benchmarks || !found.a.latency || !found.b.latency) return "";
  const auto a_ns = static_cast<double>(found.a.latency->median_ns.value_or(0));
  const auto b_ns = static_cast<double>(found.b.latency->median_ns.value_or(0));
  if (a_ns <= 0 || b_ns <= 0) return "";
  const double medians = b_ns / a_ns;
  const double ratio = found.ratio.estimate;
  const bool is_apart = medians > ratio * visible_factor || ratio > medians * visible_factor;
  const bool contradicts =
      (found.verdict == Verdict::faster && medians > 1) || (found.verdict == Verdict::slower && medians < 1);
  if ((!is_apart && !contradicts) || format_change(medians) == format_change(ratio)) return "";
  return fmt::format("The verdict's {} is not the medians' {} because it compares {}.", format_change(ratio),
                     format_change(medians), what_the_verdict_compares(found));
}

// The layers that changed most. Rows for the other layers and the remainder follow, so that the changes add up to that
// of the whole run.
Table layers_table(const Difference& found, size_t limit) {
  Table table{
      {{"LAYER", Cells::names}, {"IN B", Cells::names, true}, {"KIND", Cells::words, true}, {"A"}, {"B"}, {"CHANGE"}}};
  const auto shown = std::span(found.layers).first(std::min(limit, found.layers.size()));
  bool is_renamed = false;
  int64_t rest_ns = found.difference_ns - found.remainder_ns();
  for (const LayerChange& layer : shown) {
    const bool has_other_names = layer.a_ns && layer.b_layers != layer.a_layers;
    is_renamed = is_renamed || has_other_names;
    rest_ns -= layer.change_ns();
    table.rows.push_back({layer.name, has_other_names ? first_of(layer.b_layers) : "", std::string(name_of(layer.kind)),
                          duration(layer.a_ns, "-"), duration(layer.b_ns, "-"), signed_duration(layer.change_ns())});
  }
  const auto add_sum = [&](std::string name, int64_t ns) {
    table.rows.push_back({std::move(name), "", "", "", "", signed_duration(ns)});
  };
  if (shown.size() < found.layers.size())
    add_sum(plural(std::ssize(found.layers) - std::ssize(shown), "other layer"), rest_ns);
  add_sum("remainder", found.remainder_ns());
  add_sum("whole run", found.difference_ns);
  if (!is_renamed) table.remove_column(1);
  return table;
}

Table benchmarks_table(const Difference& found, size_t limit) {
  Table table{{{"BENCHMARK", Cells::names}, {"A"}, {"B"}, {"CHANGE"}, {"INTERVAL"}, {"VERDICT", Cells::words}}};
  for (const LayerChange& row : std::span(found.layers).first(std::min(limit, found.layers.size()))) {
    table.rows.push_back({row.name, duration(row.a_ns, "-"), duration(row.b_ns, "-")});
    if (row.ratio)
      table.rows.back().insert(table.rows.back().end(),
                               {format_change(row.ratio->estimate), format_interval(*row.ratio),
                                std::string(name_of(verdict_of(*row.ratio, found.margin)))});
  }
  if (limit < found.layers.size()) table.rows.push_back({fmt::format("… and {} more", found.layers.size() - limit)});
  return table;
}

// The table has a row for each of `layers`, and its last row is for the whole run.
void add_error_columns(Table& table, const Difference& found, std::span<const LayerChange> layers) {
  for (std::vector<std::string>& row : table.rows) row.resize(table.columns.size());
  table.columns.insert(table.columns.end(), {{"relative_error"}, {"added_error"}, {"saturated"}});
  for (size_t i = 0; i < layers.size(); ++i) {
    const LayerError& error = layers[i].error;
    table.rows[i].insert(table.rows[i].end(), {csv_number(error.relative_error), csv_number(error.added_error),
                                               csv_number(error.saturated)});
  }
  table.rows.back().push_back(csv_number(largest_error(found.outputs)));
}

Table csv_table(const Difference& found, std::span<const LayerChange> layers) {
  Table table{{{"name", Cells::names},
               {"kind", Cells::words},
               {"a_layers", Cells::names},
               {"b_layers", Cells::names},
               {"a_ns"},
               {"b_ns"},
               {"change_ns"},
               {"ratio"},
               {"low"},
               {"high"},
               {"verdict", Cells::words}}};
  const auto add_ratio = [&](const Ratio& ratio) {
    table.rows.back().insert(table.rows.back().end(),
                             {fmt::to_string(ratio.estimate), csv_number(ratio.low), csv_number(ratio.high),
                              std::string(name_of(verdict_of(ratio, found.margin)))});
  };
  for (const LayerChange& layer : layers) {
    table.rows.push_back({layer.name, std::string(name_of(layer.kind)), joined(layer.a_layers), joined(layer.b_layers),
                          csv_number(layer.a_ns), csv_number(layer.b_ns), fmt::to_string(layer.change_ns())});
    if (layer.ratio) add_ratio(*layer.ratio);
  }
  table.rows.push_back({"remainder", "", "", "", "", "", fmt::to_string(found.remainder_ns())});
  table.rows.push_back({"whole run", "", "", "", "", "", fmt::to_string(found.difference_ns)});
  add_ratio(found.ratio);
  if (found.accuracy) add_error_columns(table, found, layers);
  return table;
}

}  // namespace

std::string format_change(double ratio) {
  if (ratio >= 2) return fmt::format("×{:.2f}", ratio);
  const std::string share = format_share(ratio - 1);
  return share.starts_with('-') || share == "0.0%" ? share : "+" + share;
}

std::string format_interval(const Ratio& ratio) {
  return ratio.low && ratio.high ? fmt::format("{} to {}", format_change(*ratio.low), format_change(*ratio.high)) : "?";
}

Table sides_table(const ComparedSide& a, const ComparedSide& b) {
  if (!a.latency || !b.latency) return {};
  Table table{{{"", Cells::words}}, {{"A"}, {"B"}, {""}}};
  const auto add = [&](const char* title, auto value, std::string (*format)(double) = format_duration) {
    const std::optional<int64_t> in_a = value(a);
    const std::optional<int64_t> in_b = value(b);
    if (!in_a || !in_b) return;
    table.columns.push_back({title});
    table.rows[0].push_back(format(static_cast<double>(*in_a)));
    table.rows[1].push_back(format(static_cast<double>(*in_b)));
    table.rows[2].push_back(*in_a > 0 ? format_change(static_cast<double>(*in_b) / static_cast<double>(*in_a)) : "");
  };
  add("MEDIAN", [](const ComparedSide& side) { return side.latency->median_ns; });
  add("MEAN", [](const ComparedSide& side) { return side.latency->mean_ns; });
  add("P90", [](const ComparedSide& side) { return side.latency->p90_ns; });
  add("P99", [](const ComparedSide& side) { return side.latency->p99_ns; });
  if (!a.latency->p99_ns || !b.latency->p99_ns)
    add("MAX", [](const ComparedSide& side) { return side.latency->max_ns; });
  add("CPU", [](const ComparedSide& side) { return side.latency->cpu_ns; });
  add("LOAD", [](const ComparedSide& side) { return side.latency->load_ns; });
  add(
      "MEMORY",
      [](const ComparedSide& side) {
        return side.measurement ? std::optional(side.measurement->memory.peak_bytes) : std::nullopt;
      },
      format_bytes);
  return table;
}

std::string render(const Difference& found, std::optional<size_t> top, const Output& output) {
  const auto layers = std::span(found.layers).first(std::min(top.value_or(SIZE_MAX), found.layers.size()));
  if (output.format == Format::json) return to_json(found, layers);
  if (output.format == Format::csv) return render(csv_table(found, layers), output);
  std::string text = heading({verdict_in_words(found)}, lines(found), found.warnings, output);
  if (const Table sides = sides_table(found.a, found.b); !sides.rows.empty()) text += '\n' + render(sides, output);
  if (const std::string note = note_on_medians(found); !note.empty())
    text += '\n' + (output.format == Format::text ? wrap(note, output.width, 0) : note + '\n');
  if (found.layers.empty()) return text;
  if (const Table blocks = block_changes_table(found, top, output); !blocks.rows.empty())
    text += '\n' + render(blocks, output);
  return text + '\n' +
         render(found.of_benchmarks ? benchmarks_table(found, top.value_or(benchmarks_shown))
                                    : layers_table(found, top.value_or(layers_shown)),
                output) +
         render_accuracy(found, top.value_or(layers_shown), output);
}

}  // namespace opscope
