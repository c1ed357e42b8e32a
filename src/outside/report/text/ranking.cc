#include "outside/report/text/ranking.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/report/json/json.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/difference.h"
#include "outside/report/text/parts/heading.h"
#include "outside/report/text/sweep.h"

namespace opscope {
namespace {

constexpr size_t wins_shown = 5;

std::vector<Line> ranking_lines(const Ranking& ranking) {
  const Measurement& measured = *ranking.sweep[0].profile.measurement;
  Line model{"Model", {measured.model, plural(measured.threads, "thread")}};
  if (!measured.inputs.empty()) model.parts.push_back(input_shapes(measured.inputs));
  if (measured.examples.size() > 1) model.parts.push_back(plural(std::ssize(measured.examples), "example"));
  add_target(model.parts, measured.target);
  Line runtimes{"Runtimes"};
  for (const SweptProfile& point : ranking.sweep) {
    const Measurement& own = *point.profile.measurement;
    std::string& words = runtimes.parts.emplace_back(own.runtime + " " + own.runtime_version);
    for (const Setting& setting : own.settings) words += fmt::format(" {}={}", setting.key, setting.value);
  }
  std::vector<Line> all = {model, runtimes};
  if (ranking.fastest().empty()) return all;
  all.push_back({"Time", {plural(static_cast<int64_t>(ranking.pairs), "pair") + " of processes", "95% intervals"}});
  if (ran_on_several_shapes(measured)) all.back().parts.emplace_back("TIME compares whole sets, and not medians");
  if (std::ranges::all_of(ranking.standings, [](const Standing& one) { return one.outputs.empty(); })) return all;
  all.push_back({"Outputs", {"relative error against " + ranking.reference}});
  if (ranking.inputs_are_made_up) all.back().parts.emplace_back("on made-up inputs; --inputs gives real ones");
  return all;
}

std::string output_cell(const Ranking& ranking, const Standing& standing) {
  const OutputDifference* worst = standing.worst_output();
  if (standing.runtime == ranking.reference) return "-";
  if (worst == nullptr || !worst->is_readable) return "?";
  if (!worst->relative_error) return "differ";
  const double error = *worst->relative_error;
  if (error == 0) return "same";
  return relative_error(error);
}

Table standings_table(const Ranking& ranking) {
  const bool is_ranked = !ranking.fastest().empty();
  Table table{{{"RUNTIME", Cells::words}, {"MEDIAN"}, {"LOAD"}, {"MEMORY"}}};
  if (is_ranked) {
    table.columns.insert(table.columns.begin() + 2, {{"TIME"}, {"INTERVAL"}});
    table.columns.insert(table.columns.begin(), {"#"});
    table.columns.push_back({"OUTPUTS"});
  }
  for (size_t i = 0; i < ranking.standings.size(); ++i) {
    const Standing& standing = ranking.standings[i];
    const Profile& profile = ranking.sweep[i].profile;
    std::vector<std::string>& row = table.rows.emplace_back();
    row = {standing.runtime, duration(profile.latency->median_ns), duration(profile.latency->load_ns),
           format_bytes(static_cast<double>(profile.measurement->memory.peak_bytes))};
    if (!is_ranked) continue;
    row.insert(row.begin() + 2,
               {i == 0 ? "" : format_change(standing.ratio->estimate), i == 0 ? "" : format_interval(*standing.ratio)});
    row.insert(row.begin(), std::to_string(*standing.rank));
    row.push_back(output_cell(ranking, standing));
  }
  return table;
}

Table wins_table(const Ranking& ranking, size_t top) {
  Table table{{{"FASTEST", Cells::words}, {"BLOCK", Cells::names}}};
  for (const Standing& standing : ranking.standings) table.columns.push_back({uppercase(standing.runtime)});
  for (const BlockTimes* block : largest_wins(ranking.blocks, top)) {
    table.rows.push_back({ranking.standings[*block->winner].runtime, block->path});
    for (const std::optional<int64_t>& ns : block->times_ns) table.rows.back().push_back(duration(ns));
  }
  return table;
}

std::string paragraph(const std::string& text, const Output& output) {
  return '\n' + (output.format == Format::text ? wrap(printable(text), output.width, 0) : markdown_text(text) + '\n');
}

std::string render_wins(const Ranking& ranking, const View& view, const Output& output) {
  if (ranking.blocks.empty()) return "";
  const Table table = wins_table(ranking, view.top.value_or(wins_shown));
  std::string text = table.rows.empty() ? "" : '\n' + render(table, output);
  std::vector<std::string_view> without;
  for (size_t i = 0; i < ranking.standings.size(); ++i) {
    if (std::ranges::count(ranking.blocks, std::optional(i), &BlockTimes::winner) == 0)
      without.push_back(ranking.standings[i].runtime);
  }
  if (without.empty()) return text;
  return text + paragraph(fmt::format("No block is clearly fastest on {}.", fmt::join(without, " or on ")), output);
}

// A sweep's columns, then the ranking's. A runtime that was left out has only its name and the reason.
Table ranking_csv_table(const Ranking& ranking) {
  Table table = sweep_csv_table(ranking.sweep);
  table.columns.insert(
      table.columns.end(),
      {{"load_ns"}, {"rank"}, {"ratio"}, {"low"}, {"high"}, {"relative_error"}, {"note", Cells::names}});
  for (size_t i = 0; i < ranking.standings.size(); ++i) {
    const Standing& standing = ranking.standings[i];
    const Ratio ratio = standing.ratio.value_or(Ratio());
    const OutputDifference* worst = standing.worst_output();
    std::string note = standing.lowered_precision.value_or(Warning()).message;
    if (worst != nullptr && !worst->problem.empty())
      note += fmt::format("{}{}: {}", note.empty() ? "" : "; ", worst->name, worst->problem);
    table.rows[i].insert(table.rows[i].end(),
                         {csv_number(ranking.sweep[i].profile.latency->load_ns), csv_number(standing.rank),
                          standing.ratio ? fmt::to_string(ratio.estimate) : "", csv_number(ratio.low),
                          csv_number(ratio.high), worst != nullptr ? csv_number(worst->relative_error) : "", note});
  }
  for (const LeftOutRuntime& one : ranking.left_out) {
    std::vector<std::string>& row = table.rows.emplace_back(table.columns.size());
    row.front() = one.runtime;
    row.back() = one.error.message;
  }
  return table;
}

}  // namespace

std::string render(const Ranking& ranking, const View& view, const Output& output) {
  if (output.format == Format::json) return to_json(ranking, view);
  if (output.format == Format::csv) return render(ranking_csv_table(ranking), output);
  std::string text =
      heading({ranking.conclusion()}, ranking_lines(ranking), ranking.warnings_with_precision(), output) + '\n' +
      render(standings_table(ranking), output);
  // Text has its warnings on standard error, but a ranking would mislead without these.
  for (const Warning& warning : output.format == Format::text ? ranking.warnings_with_precision() : Warnings()) {
    if (one_of(warning.id, {"lowered-precision", "runtime-left-out", "outputs-differ", "outputs-not-compared"}))
      text += paragraph("Note: " + warning.message, output);
  }
  text += render_wins(ranking, view, output);
  return view.by == GroupBy::block ? text + trees_of_blocks(ranking.sweep, view, output) : text;
}

}  // namespace opscope
