#include "outside/report/text/top.h"

#include <fmt/ranges.h>

#include "common/base/text.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/table.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/parts/heading.h"

namespace opscope {
namespace {

std::string runs_per_second(const ModelActivity& model) {
  if (!model.latency) return model.hottest.empty() ? "0" : "?";
  return fmt::format("{:.{}f}", model.runs_per_second, model.runs_per_second < 100 ? 1 : 0);
}

Table table_of_models(const TopFrame& frame) {
  Table table{{{"MODEL", Cells::names}, {"RUNS/S"}, {"MEDIAN"}, {"P90"}, {"MAX"}}};
  for (const ModelActivity& model : frame.models) {
    table.rows.push_back({model.name, runs_per_second(model)});
    if (const auto& latency = model.latency)
      table.rows.back().insert(table.rows.back().end(), {duration(latency->median_ns), duration(latency->p90_ns, ""),
                                                         duration(latency->max_ns)});
  }
  return table;
}

std::string screen_with(const TopFrame& frame, size_t hot_spots, const Output& output) {
  const std::string title =
      fmt::format("{} · {} s · q quits", command_line(frame.command), frame.elapsed_ns / second_ns);
  std::string text = styled(elide(printable(title), output.width), Style::bold, output.colour) + "\n\n";
  text += frame.models.empty() ? "No model has run yet.\n" : render(table_of_models(frame), output);
  for (const ModelActivity& model : frame.models) {
    if (model.hottest.empty() || hot_spots == 0) continue;
    const std::string heading = "HOTTEST IN " + elide(printable(model.name), output.width / 2);
    Table table{{{heading, Cells::names}, {"SHARE"}, {"", Cells::bars}}};
    for (const HotSpot& spot : std::span(model.hottest).first(std::min(hot_spots, model.hottest.size())))
      table.rows.push_back({spot.name, format_share(spot.share), bar(spot.share, 16)});
    text += '\n' + render(table, output);
  }
  return text;
}

}  // namespace

std::string top_screen(const TopFrame& frame, size_t height, const Output& output) {
  std::vector<std::string_view> lines;
  std::string text;
  for (size_t hot_spots = 9; hot_spots-- > 0;) {
    text = screen_with(frame, hot_spots, output);
    lines = split(std::string_view(text).substr(0, text.size() - 1), '\n');
    if (lines.size() <= height) break;
  }
  lines.resize(std::min(lines.size(), height));
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::string top_line(const TopFrame& frame) {
  std::vector<std::string> parts;
  for (const ModelActivity& model : frame.models) {
    std::string part = model.name + ":";
    if (model.latency || model.hottest.empty()) part += fmt::format(" {} runs/s,", runs_per_second(model));
    if (const auto& latency = model.latency)
      part += fmt::format(" median {}, max {},", duration(latency->median_ns), duration(latency->max_ns));
    for (const HotSpot& spot : std::span(model.hottest).first(std::min<size_t>(3, model.hottest.size())))
      part += fmt::format(" {} {},", spot.name, format_share(spot.share));
    part.pop_back();
    parts.push_back(printable(part));
  }
  if (parts.empty()) parts.emplace_back("no model has run");
  return fmt::format("{:.1f} s  {}\n", static_cast<double>(frame.elapsed_ns) / second_ns, fmt::join(parts, " | "));
}

}  // namespace opscope
