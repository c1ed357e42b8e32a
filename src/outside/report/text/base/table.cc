#include "outside/report/text/base/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "common/base/text.h"
#include "outside/report/text/base/short_names.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

// A column's title and then its cells.
using Texts = std::vector<std::string>;

std::vector<Texts> by_column(const Table& table, auto convert) {
  std::vector<Texts> columns;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    Texts& texts = columns.emplace_back(Texts{table.columns[i].title});
    for (const auto& row : table.rows) texts.push_back(i < row.size() ? convert(row[i], table.columns[i].cells) : "");
  }
  return columns;
}

constexpr size_t gap = 2;
constexpr size_t narrowest_name = 8;
constexpr size_t widest_name = 400;

// How much each way to save room harms the reader. Text gets the widths and the columns with the least harm in all.
namespace harm {
constexpr size_t shortened_name = 2;
constexpr size_t continued_name = 20;  // and one more for every few columns that it lacks
constexpr size_t broken_word = 40;
constexpr size_t continued_title = 30;
constexpr size_t line_for_prefix = 10;
constexpr size_t overflow = SIZE_MAX / 1024 / 1024;  // for each column past the limit
}  // namespace harm

// A column as text.
struct TextColumn {
  const Column* column = nullptr;
  Texts cells;                      // without the title
  std::optional<NameColumn> names;  // for a column of names
  size_t whole_width = 0;           // with nothing shortened
  std::vector<size_t> harm_at;      // for a column of names, by its width
  size_t width = 0;

  size_t least_width() const { return names ? std::min(whole_width, narrowest_name) : whole_width; }
};

// The title with the prefix that the names share, as in "LAYER (/encoder/…)".
std::string with_prefix(const std::string& title, std::string_view prefix) {
  if (prefix.ends_with('.')) prefix.remove_suffix(1);
  return prefix.empty() ? title : fmt::format("{}{}({}…)", title, title.empty() ? "" : " ", prefix);
}

std::string line_for_prefix(const std::string& title, std::string_view prefix, size_t limit) {
  const Lines pieces = break_name(elide(prefix, widest_name), limit, limit);
  return wrap(fmt::format("A leading … {}stands for {}", title.empty() ? "" : "under " + elide(title, limit) + " ",
                          fmt::join(pieces, " ")),
              limit, 0);
}

std::vector<size_t> harm_by_width(const TextColumn& text, bool is_first) {
  const size_t weight = is_first ? 2 : 1;  // The first column says what each row is, so it matters most.
  const size_t title_width = display_width(text.column->title);
  const size_t prefixed_width = display_width(with_prefix(text.column->title, text.names->prefix()));
  std::vector<size_t> harms(text.whole_width + 1);
  for (size_t width = 0; width < text.whole_width; ++width) {
    size_t& sum = harms[width];
    sum = (width < title_width ? harm::continued_title : 0) + (width < prefixed_width ? harm::line_for_prefix : 0);
    for (size_t row = 0; row < text.cells.size(); ++row) {
      const NameWidths& needs = text.names->widths(row);
      if (width < needs.without_prefix) sum += harm::shortened_name;
      if (width < needs.shortest)
        sum += weight * (harm::continued_name + (std::min(needs.shortest, widest_name) - width) / 4);
      if (width < needs.longest_word) sum += harm::broken_word;
    }
  }
  return harms;
}

TextColumn text_column(const Column& column, Texts texts, bool is_first, size_t limit) {
  TextColumn text{&column, std::move(texts)};
  for (const std::string& cell : text.cells) text.whole_width = std::max(text.whole_width, display_width(cell));
  text.whole_width = std::min({text.whole_width, limit, widest_name});
  text.cells.erase(text.cells.begin());
  if (column.cells != Cells::names) return text;
  text.names.emplace(text.cells);
  text.harm_at = harm_by_width(text, is_first);
  return text;
}

// Shares `limit` among the columns, and returns the harm that is done to their names.
size_t set_widths(std::span<TextColumn* const> columns, size_t limit) {
  size_t least = gap * (columns.size() - 1);
  size_t wanted = 0;
  for (TextColumn* text : columns) {
    text->width = text->least_width();
    least += text->width;
    wanted += text->whole_width - text->width;
  }
  size_t spare = std::min(limit - std::min(limit, least), wanted);

  // harms[n] is the least harm to the columns so far, given n spare columns, and extra[i][n] is what column i gets.
  std::vector<size_t> harms(spare + 1);
  std::vector<std::vector<size_t>> extra(columns.size(), harms);
  for (size_t i = 0; i < columns.size(); ++i) {
    const TextColumn& text = *columns[i];
    if (!text.names) continue;
    std::vector<size_t> next(spare + 1, SIZE_MAX);
    for (size_t given = 0; given <= spare; ++given) {
      for (size_t taken = 0; taken <= std::min(given, text.whole_width - text.width); ++taken) {
        const size_t sum = harms[given - taken] + text.harm_at[text.width + taken];
        if (sum < next[given]) std::tie(next[given], extra[i][given]) = std::pair(sum, taken);
      }
    }
    harms = std::move(next);
  }
  for (size_t i = columns.size(); i-- > 0;) {
    columns[i]->width += extra[i][spare];
    spare -= extra[i][spare];
  }
  for (TextColumn* text : columns) {
    const size_t more = std::min(spare, text->whole_width - text->width);
    text->width += more;
    spare -= more;
  }
  return harms.back() + (least - std::min(least, limit)) * harm::overflow;
}

// The harm of leaving the column out. It is absent for a column that must stay.
std::optional<size_t> harm_without(const TextColumn& text) {
  const size_t rows = text.cells.size();
  if (rows > 0 && std::ranges::all_of(text.cells, [](const std::string& cell) { return cell.empty() || cell == "?"; }))
    return harm::shortened_name * rows;
  if (text.column->cells == Cells::bars) return harm::continued_name / 2 + harm::shortened_name * rows;
  return text.column->is_optional ? std::optional(harm::continued_name + (harm::shortened_name + 1) * rows)
                                  : std::nullopt;
}

// Returns the columns to show, with their widths set.
std::vector<TextColumn*> choose_columns(std::vector<TextColumn>& all, size_t limit) {
  std::vector<TextColumn*> shown;
  std::multimap<std::pair<size_t, bool>, TextColumn*> dispensable;  // Among equal losses, names go last.
  for (TextColumn& text : all) {
    shown.push_back(&text);
    if (const auto loss = harm_without(text); loss && shown.size() > 1)
      dispensable.emplace(std::pair(*loss, text.names.has_value()), &text);
  }
  std::vector<TextColumn*> best = shown;
  size_t least_harm = set_widths(shown, limit);
  size_t lost = 0;
  for (const auto& [key, text] : dispensable) {
    lost += key.first;
    if (lost >= least_harm) break;
    std::erase(shown, text);
    if (const size_t sum = lost + set_widths(shown, limit); sum < least_harm) {
      least_harm = sum;
      best = shown;
    }
  }
  set_widths(best, limit);
  return best;
}

// The lines of the column's title and of each cell. `room` is the space from its start to the next column that has
// continued cells. If the names' prefix does not fit in the title, a line about it is put before `notes`.
std::vector<Lines> fitted_cells(TextColumn& text, size_t room, size_t limit, std::string& notes) {
  std::string title = text.column->title;
  std::vector<Lines> cells;
  if (text.names) {
    FittedNames fitted = text.names->fit(text.width, room);
    cells = std::move(fitted.cells);
    if (const std::string longer = with_prefix(title, fitted.prefix); display_width(longer) <= text.width) {
      title = longer;
    } else if (!fitted.prefix.empty()) {
      notes.insert(0, line_for_prefix(title, fitted.prefix, limit));
    }
  } else {
    for (const std::string& cell : text.cells) cells.push_back({elide(cell, text.width)});
  }
  cells.insert(cells.begin(), break_name(elide(title, widest_name), text.width, text.width));
  // The column closes up to its widest cell, unless later lines rely on its room.
  size_t used = 0;
  for (const Lines& cell : cells) used = std::max(used, cell.size() > 1 ? text.width : display_width(cell[0]));
  text.width = used;
  return cells;
}

std::string as_text(const Table& table, const Output& output) {
  if (table.columns.empty()) return "";
  auto texts = by_column(table, [](const std::string& cell, Cells) { return printable(cell); });
  std::vector<TextColumn> all;
  for (size_t i = 0; i < texts.size(); ++i)
    all.push_back(text_column(table.columns[i], std::move(texts[i]), i == 0, output.width));
  const std::vector<TextColumn*> columns = choose_columns(all, output.width);

  // A continued name may run on under the columns to its right, up to the next that has continued cells.
  std::vector<std::vector<Lines>> cells(columns.size());
  std::string notes;
  size_t room = 0;
  for (size_t i = columns.size(); i-- > 0;) {
    cells[i] = fitted_cells(*columns[i], columns[i]->width + room, output.width, notes);
    const bool continues = std::ranges::any_of(cells[i], [](const Lines& cell) { return cell.size() > 1; });
    room = continues ? 0 : room + columns[i]->width + gap;
  }

  std::string text = notes;
  for (size_t row = 0; row <= table.rows.size(); ++row) {
    size_t height = 0;
    for (const auto& column : cells) height = std::max(height, column[row].size());
    for (size_t index = 0; index < height; ++index) {
      std::string line;
      size_t used = 0;
      size_t start = 0;
      for (size_t i = 0; i < columns.size(); start += columns[i++]->width + gap) {
        if (index >= cells[i][row].size()) continue;
        const std::string& cell = cells[i][row][index];
        const Cells kind = columns[i]->column->cells;
        const size_t width = display_width(cell);
        const size_t left =
            start + (kind == Cells::numbers ? columns[i]->width - std::min(columns[i]->width, width) : 0);
        line.append(left - std::min(left, used), ' ');
        line += styled(cell, Style::cyan, output.colour && kind == Cells::bars);
        used = left + width;
      }
      line.erase(line.find_last_not_of(' ') + 1);
      text += styled(line, Style::bold, output.colour && row == 0) + '\n';
    }
  }
  return text;
}

std::string as_markdown(const Table& table) {
  auto columns = by_column(
      table, [](const std::string& cell, Cells cells) { return cells == Cells::numbers ? cell : markdown_text(cell); });
  std::vector<std::string> lines(table.rows.size() + 2, "|");
  for (size_t i = 0; i < columns.size(); ++i) {
    if (table.columns[i].cells == Cells::bars) continue;
    columns[i].insert(columns[i].begin() + 1, table.columns[i].cells == Cells::numbers ? "---:" : "---");
    for (size_t row = 0; row < lines.size(); ++row) lines[row] += fmt::format(" {} |", columns[i][row]);
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

// A spreadsheet evaluates a cell that starts with =, +, - or @. A leading apostrophe prevents that.
std::string csv_cell(const std::string& cell, Cells cells) {
  if (cells == Cells::numbers) return cell;
  std::string text = printable(cell);
  if (const size_t first = text.find_first_not_of(' ');
      first != std::string::npos && contains("=+-@", text.substr(first, 1)))
    text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return fmt::format("\"{}\"", fmt::join(split(text, '"'), "\"\""));
}

std::string as_csv(const Table& table) {
  const auto columns = by_column(table, csv_cell);
  std::string text;
  for (size_t row = 0; row <= table.rows.size(); ++row) {
    for (size_t i = 0; i < columns.size(); ++i)
      text.append(columns[i][row]).push_back(i + 1 < columns.size() ? ',' : '\n');
  }
  return text;
}

}  // namespace

std::string markdown_text(std::string_view text) {
  const std::string plain = printable(text);
  const auto is_letter = [&](size_t i) {
    return i < plain.size() && std::isalnum(static_cast<unsigned char>(plain[i])) != 0;
  };
  std::string escaped;
  for (size_t i = 0; i < plain.size(); ++i) {
    const char c = plain[i];
    if (c == '<' || c == '>' || c == '&') {
      escaped += c == '&' ? "&amp;" : (c == '<' ? "&lt;" : "&gt;");
      continue;
    }
    // An underscore inside a word means nothing to Markdown.
    if (contains("\\`*[]|~$#@!", std::string_view(&c, 1)) || (c == '_' && !(is_letter(i - 1) && is_letter(i + 1))))
      escaped += '\\';
    escaped += c;
  }
  return escaped;
}

void Table::remove_column(size_t index) {
  const auto offset = static_cast<ptrdiff_t>(index);
  columns.erase(columns.begin() + offset);
  for (auto& row : rows) {
    if (index < row.size()) row.erase(row.begin() + offset);
  }
}

Table within_lines(Table table, size_t lines, size_t least_rows, const Output& output) {
  if (output.format != Format::text) return table;
  table.rows.resize(std::min(table.rows.size(), std::max(lines, least_rows)));
  while (table.rows.size() > least_rows && std::cmp_greater(std::ranges::count(as_text(table, output), '\n'), lines))
    table.rows.pop_back();
  return table;
}

std::string render(const Table& table, const Output& output) {
  if (output.format == Format::csv) return as_csv(table);
  return output.format == Format::markdown ? as_markdown(table) : as_text(table, output);
}

}  // namespace opscope
