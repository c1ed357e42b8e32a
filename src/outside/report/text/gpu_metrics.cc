#include "outside/report/text/gpu_metrics.h"

#include <fmt/ranges.h>

#include <cmath>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/analysis/sections/gpu_roofline.h"
#include "outside/report/json/json.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

// Each value has a row of its own, because the names of metrics are too long to be column titles.
Table values_table(const MetricValues& values, size_t limit, bool is_csv) {
  Table table{{{is_csv ? "range" : "RANGE", Cells::names},
               {is_csv ? "metric" : "METRIC", Cells::names},
               {is_csv ? "value" : "VALUE"}}};
  for (const RangeValues& range : std::span(values.ranges).first(std::min(limit, values.ranges.size()))) {
    for (size_t i = 0; i < std::min(values.metrics.size(), range.values.size()); ++i) {
      const double value = range.values[i];
      const std::string known = is_csv ? fmt::format("{}", value) : fmt::format("{:.6g}", value);
      table.rows.push_back({range.name, values.metrics[i], std::isfinite(value) ? known : (is_csv ? "" : "?")});
    }
  }
  return table;
}

std::string render_content(const ChipList& list, const Output& output) {
  Table table{{{"chip", Cells::names}}};
  for (const std::string& chip : list.chips) table.rows.push_back({chip});
  if (output.format != Format::text) return render(table, output);
  return flow(list.chips, " ", output.width) +
         "\nFor a chip's metrics: opscope metrics --chip GH100 [--search WORDS]\n";
}

std::string render_content(const Catalogue& catalogue, const Output& output) {
  Table table{
      {{"metric", Cells::names}, {"type", Cells::words}, {"unit", Cells::names}, {"description", Cells::names}}};
  std::string text;
  for (const MetricEntry& entry : catalogue.entries) {
    table.rows.push_back({entry.name, entry.type, entry.unit, entry.description});
    text += fmt::format("{}  ({})\n    {}", styled(printable(entry.name), Style::bold, output.colour), entry.type,
                        wrap(printable(entry.description), output.width, 4));
  }
  if (output.format != Format::text) return render(table, output);
  return text + fmt::format("{} of {}. Add a suffix: .sum or .avg to a counter, .pct to a ratio.\n",
                            plural(std::ssize(catalogue.entries), "metric"), catalogue.chip);
}

std::string render_content(const ChipPlan& plan, const Output& output) {
  Table counters{{{"counter", Cells::names}, {"passes"}}};
  for (const std::string& counter : plan.counters) counters.rows.push_back({counter, std::to_string(plan.passes)});
  if (output.format == Format::csv) return render(counters, output);
  if (output.format == Format::markdown) {
    Table metrics{{{"metric", Cells::names}}};
    for (const std::string& metric : plan.metrics) metrics.rows.push_back({metric});
    return render(metrics, output) + '\n' + render(counters, output);
  }
  std::string text =
      fmt::format("{} on {}: {} {}, {}\n\nMetrics:\n", plural(std::ssize(plan.metrics), "metric"), plan.chip,
                  plan.passes, plan.passes == 1 ? "pass" : "passes", plural(std::ssize(plan.counters), "raw counter"));
  // Each name stays whole on its line, however long, so that it can be copied.
  for (const std::string& metric : plan.metrics) text += fmt::format("  {}\n", printable(metric));
  if (plan.counters.empty()) return text;
  return text + "\nRaw counters, as CUPTI names them:\n  " +
         wrap(printable(fmt::format("{}", fmt::join(plan.counters, " "))), output.width, 2);
}

std::string render_content(const MetricValues& values, const Output& output) {
  return render(values_table(values, SIZE_MAX, output.format == Format::csv), output);
}

}  // namespace

Table metrics_table(const MetricValues& values, size_t limit) {
  const GpuRoofline roofline(values);
  std::vector<std::pair<GpuPlace, const std::string*>> places;
  for (const RangeValues& range : values.ranges) places.emplace_back(roofline.place(range), &range.name);
  // A chip with no counters of memory traffic still has half of a roofline.
  const bool has_roofline = std::ranges::any_of(places, [](const auto& entry) {
    const GpuPlace& place = entry.first;
    return place.of_peak() || (place.ns && place.flops && place.of_compute);
  });
  if (!has_roofline) return values_table(values, limit, false);
  std::ranges::stable_sort(places, std::greater(), [](const auto& entry) { return entry.first.ns; });
  Table table{
      {{"GPU ROOFLINE", Cells::names}, {"TIME"}, {"FLOPS"}, {"MEMORY"}, {"BOUND BY", Cells::words}, {"OF PEAK"}}};
  for (const auto& [place, name] : std::span(places).first(std::min(limit, places.size()))) {
    table.rows.push_back({*name, duration(place.ns), place.flops ? format_count(*place.flops) : "?",
                          place.bytes ? format_bytes(*place.bytes) : "?",
                          place.bound_by().empty() ? "?" : std::string(place.bound_by()),
                          place.of_peak() ? format_share(*place.of_peak()) : "?"});
  }
  return table;
}

std::string render(const MetricsAnswer& answer, const Output& output) {
  if (output.format == Format::json) return to_json(answer);
  return std::visit([&](const auto& content) { return render_content(content, output); }, answer.content);
}

}  // namespace opscope
