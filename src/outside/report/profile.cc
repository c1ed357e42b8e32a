#include "outside/report/profile.h"

#include "common/base/units.h"
#include "outside/report/heading.h"
#include "outside/report/json.h"
#include "outside/report/profile_tables.h"
#include "outside/report/terminal.h"

namespace opscope {
namespace {

constexpr size_t screen_lines = 24;
constexpr size_t kinds_on_a_screen = 6;
constexpr size_t rows_in_a_report = 20;

size_t count_lines(const std::string& text) { return std::ranges::count(text, '\n'); }

bool has_counts(const Breakdown& breakdown) {
  return std::ranges::any_of(breakdown.rows[0].counts, [](const auto& count) { return count.has_value(); });
}

std::string more_rows(const Breakdown& breakdown, std::span<const Row> rest, size_t total) {
  double self_ns = 0;
  for (const Row& row : rest) self_ns += static_cast<double>(row.self_ns);
  return fmt::format("… and {} more, with {} of the time; --top {} shows them all", rest.size(),
                     share_of(self_ns, breakdown), total);
}

std::string for_people(const Profile& profile, View view, Detail detail, const Output& output) {
  const Breakdown& breakdown = profile.breakdown;
  const bool is_text = output.format == Format::text;
  std::string text = heading(profile, detail, output);
  if (breakdown.rows.empty()) return text + "\nNo operators were recorded.\n";

  const bool grouped = view.by.value_or(GroupBy::op) != GroupBy::op;
  const size_t kinds = is_text && detail == Detail::overview ? kinds_on_a_screen : SIZE_MAX;
  if (!grouped) text += '\n' + render(kinds_table(breakdown, kinds), output);

  size_t shown = SIZE_MAX;
  if (detail == Detail::overview) {
    shown = is_text ? std::max(screen_lines, count_lines(text) + 5) - count_lines(text) - 2 : 10;
  } else if (is_text) {
    shown = rows_in_a_report;
  }
  shown = std::exchange(view.top, std::nullopt).value_or(shown);
  const std::vector<Row> rows = rows_in_view(breakdown.rows, view);
  const auto first = std::span(rows).first(std::min(shown, rows.size()));

  if (rows.empty()) return text + "\nNo spans have that level.\n";
  const auto add = [&](const Table& table) { text += table.rows.empty() ? "" : '\n' + render(table, output); };
  if (grouped) {
    add(groups_table(breakdown, first, view.by.value_or(GroupBy::op)));
  } else if (detail == Detail::statistics) {
    add(statistics_table(breakdown, first));
  } else if (!has_counts(breakdown)) {
    add(hottest_table(breakdown, first));
  }
  if (first.size() < rows.size() && (detail == Detail::statistics || grouped)) {
    const std::string more = more_rows(breakdown, std::span(rows).subspan(first.size()), rows.size());
    text += (is_text ? "" : "\n") + styled(more, Style::dim, output.colour) + '\n';
  }
  if (has_counts(breakdown)) add(counters_table(breakdown, first));
  if (detail == Detail::statistics && !grouped) {
    add(roofline_table(first));
    if (profile.tensors) add(alive_table(*profile.tensors));
  }
  return text;
}

}  // namespace

std::string render(const Profile& profile, const View& view, Detail detail, const Output& output) {
  if (output.format == Format::text || output.format == Format::md) return for_people(profile, view, detail, output);
  const std::vector<Row> rows = rows_in_view(profile.breakdown.rows, view);
  return output.format == Format::json ? to_json(profile, rows) : render(data_table(profile.breakdown, rows), output);
}

}  // namespace opscope
