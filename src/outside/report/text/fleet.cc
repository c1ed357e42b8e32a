#include "outside/report/text/fleet.h"

#include <cmath>

#include "common/base/units.h"
#include "outside/report/json/json.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/parts/blocks.h"
#include "outside/report/text/parts/heading.h"
#include "outside/report/text/parts/profile_tables.h"
#include "outside/report/text/parts/slowest.h"

namespace opscope {
namespace {

constexpr size_t rows_in_text = 20;

std::string fleet_heading(const Fleet& fleet, const Output& output) {
  const Breakdown& totals = fleet.profile.breakdown;
  std::vector<std::string> title = {fleet.folder, plural(fleet.files, "file"), fleet.profile.source.format};
  if (!fleet.unreadable.empty()) title.push_back(with_commas(std::ssize(fleet.unreadable)) + " left out");
  std::vector<Line> lines = {{"Total", {duration(totals.profiled_ns)}}};
  if (totals.runs > 0) lines[0].parts.push_back(plural(totals.runs, "run"));
  if (const auto& latency = fleet.latency_ns) {
    lines.push_back({"Latency", {"each file's median:", "p50 " + duration(latency->p50)}});
    if (latency->p90) lines.back().parts.push_back("p90 " + duration(latency->p90));
    if (latency->p99) lines.back().parts.push_back("p99 " + duration(latency->p99));
    lines.back().parts.push_back("max " + duration(latency->max));
  }
  if (fleet.outliers.empty())
    lines.push_back({"Outliers", {fleet.files < 3 ? "unknown: finding them needs at least three files" : "none"}});
  return heading(title, lines, fleet.profile.warnings, output);
}

std::string rest_note(size_t shown, size_t total) {
  return shown < total ? fmt::format("… and {} more; --top {} shows them all\n", total - shown, total) : "";
}

Table outliers_table(std::span<const Outlier> outliers) {
  Table table{{{"OUTLIER", Cells::names}, {"FILES"}, {"SLOWER"}, {"MOSTLY IN", Cells::names}}};
  for (const Outlier& outlier : outliers) {
    table.rows.push_back({outlier.name(), with_commas(outlier.files), fmt::format("×{:.2f}", outlier.ratio),
                          outlier.by_latency ? "(between operators)" : outlier.mostly});
  }
  return table;
}

Table totals_table(const Breakdown& totals, const FleetRows& shown, size_t count, const View& view) {
  const Level level = shown.rows[0].level;
  std::string title = column_title(level);
  if (view.is_grouped()) title += view.by == GroupBy::type ? " TYPE" : (view.by == GroupBy::kind ? " KIND" : " LAYER");
  Table table{
      {{title, Cells::names}, {"MODEL", Cells::names}, {"FILES"}, {"TOTAL"}, {"SHARE"}, {"P50"}, {"P90"}, {"P99"}}};
  for (size_t i = 0; i < count; ++i) {
    const Row& row = shown.rows[i];
    const Percentiles& call = shown.call_ns[i];
    const auto self_ns = static_cast<double>(row.self_ns);
    table.rows.push_back({row.phase.empty() ? row.label() : fmt::format("{} ({})", row.label(), row.phase), row.model,
                          with_commas(call.files), duration(self_ns), share_of(self_ns, totals, level),
                          duration(call.p50), duration(call.p90), duration(call.p99)});
  }
  if (level == Level::op) {
    const auto ns = static_cast<double>(totals.unattributed_ns);
    table.rows.push_back({"unattributed", "", "", duration(ns), share_of(ns, totals)});
  }
  if (std::ranges::none_of(shown.call_ns, [](const Percentiles& call) { return call.p99.has_value(); }))
    table.remove_column(7);
  if (std::ranges::none_of(shown.call_ns, [](const Percentiles& call) { return call.p90.has_value(); }))
    table.remove_column(6);
  if (std::ranges::count(shown.rows, shown.rows[0].model, &Row::model) == std::ssize(shown.rows))
    table.remove_column(1);
  return table;
}

Profile whole_profile(const Fleet& fleet) {
  Profile profile = fleet.profile;
  profile.breakdown.rows = fleet.operators.rows;
  return profile;
}

std::string fleet_tables(const Fleet& fleet, const View& view, const Output& output) {
  const bool is_text = output.format == Format::text;
  const size_t most = view.top.value_or(is_text ? rows_in_text : SIZE_MAX);
  std::string text;
  const auto add = [&](const Table& table, size_t total) {
    text += '\n' + render(table, output) + (is_text || most >= total ? "" : "\n") + rest_note(most, total);
  };
  if (const size_t total = fleet.outliers.size(); total > 0)
    add(outliers_table(std::span(fleet.outliers).first(std::min(most, total))), total);

  if (view.by == GroupBy::block) return text + render_blocks(whole_profile(fleet), view, output);

  bool has_rows = false;
  for (const Level level :
       view.level ? std::vector{*view.level} : std::vector{Level::op, Level::kernel, Level::transfer, Level::scope}) {
    const FleetRows shown = rows_in_view(fleet, {.by = view.by, .level = level});
    if (shown.rows.empty()) continue;
    add(totals_table(fleet.profile.breakdown, shown, std::min(most, shown.rows.size()), view), shown.rows.size());
    has_rows = true;
  }
  return text + (has_rows ? "\nPercentiles are across files. Each file gives its mean self time for one call.\n"
                          : "\nThere are no such spans.\n");
}

Table fleet_csv_table(const Fleet& fleet, const FleetRows& shown) {
  Breakdown totals = fleet.profile.breakdown;
  totals.rows = fleet.operators.rows;
  Table table = csv_table(totals, shown.rows);
  table.columns.insert(table.columns.end(), {{"files"}, {"p50_ns"}, {"p90_ns"}, {"p99_ns"}});
  const auto rounded = [](std::optional<double> ns) { return ns ? std::to_string(std::llround(*ns)) : ""; };
  for (size_t i = 0; i < shown.rows.size(); ++i) {
    const Percentiles& call = shown.call_ns[i];
    table.rows[i].insert(table.rows[i].end(),
                         {std::to_string(call.files), rounded(call.p50), rounded(call.p90), rounded(call.p99)});
  }
  return table;
}

std::vector<SlowRun> slowest_with_files(const Fleet& fleet) {
  std::vector<SlowRun> runs = *fleet.profile.slowest;
  for (size_t i = 0; i < runs.size(); ++i)
    runs[i].model += (runs[i].model.empty() ? "" : " in ") + fleet.slowest_files[i];
  return runs;
}

}  // namespace

std::string render(const Fleet& fleet, const View& view, const Output& output) {
  if (output.format == Format::json && view.by == GroupBy::block) {
    Fleet shortened = fleet;
    shortened.profile.blocks = blocks_in_view(fleet.profile.blocks, view);
    return to_json(shortened, rows_in_view(fleet, view));
  }
  if (output.format == Format::json) return to_json(fleet, rows_in_view(fleet, view));
  const bool is_csv = output.format == Format::csv;
  const std::string head = is_csv ? "" : fleet_heading(fleet, output);
  if (fleet.profile.slowest) return head + render(slowest_with_files(fleet), output);
  if (is_csv && view.by == GroupBy::block) return render(blocks_csv_table(whole_profile(fleet), view), output);
  return is_csv ? render(fleet_csv_table(fleet, rows_in_view(fleet, view)), output)
                : head + fleet_tables(fleet, view, output);
}

}  // namespace opscope
