// Writes a table of strings as aligned text, Markdown or CSV. Cells are escaped, so a name from a model cannot act as a
// terminal command, as markup or as a spreadsheet's formula.
#pragma once

#include <string>
#include <vector>

#include "outside/report/text/base/output.h"

namespace opscope {

enum class Cells : uint8_t {
  words,    // left-aligned
  names,    // from a model or a file: left-aligned, and fitted as short_names.h says when the table is too wide
  numbers,  // right-aligned
  bars,     // bar charts, which Markdown leaves out, and text too if the names need the room
};

struct Column {
  std::string title;
  Cells cells = Cells::numbers;
  bool is_optional = false;  // Text leaves it out if that keeps many of the names on one line.
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;  // a row may have fewer cells than there are columns

  void remove_column(size_t index);
};

std::string render(const Table& table, const Output& output);

// A long name can take two lines of text, and a shared prefix one more. This removes rows from the end until the text,
// with its titles, takes at most `lines` lines, or only `least_rows` are left.
Table within_lines(Table table, size_t lines, size_t least_rows, const Output& output);

// Escapes `text` so that Markdown shows it literally.
std::string markdown_text(std::string_view text);

}  // namespace opscope
