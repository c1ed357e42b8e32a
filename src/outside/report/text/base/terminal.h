// Measures, cuts and wraps text by the columns that it takes in a terminal. Pass the text through printable() first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

size_t display_width(std::string_view text);

// The longest start, or the longest end, of `text` that fits in `width` columns.
std::string_view start_that_fits(std::string_view text, size_t width);
std::string_view end_that_fits(std::string_view text, size_t width);

// Replaces the middle of `text` with … if it is wider than `width`.
std::string elide(std::string_view text, size_t width);

// Breaks a name into at least one line: after a separator if it can, and inside a word only if that fills a line.
std::vector<std::string> break_name(std::string_view text, size_t first_width, size_t later_width);

// Joins `parts` with `separator` into as few lines of `width` as possible. Later lines begin with `indent`.
std::string flow(const std::vector<std::string>& parts, std::string_view separator, size_t width,
                 std::string_view indent = "");

// Breaks `text`, which starts in column `indent`, between words. A word is never cut, so a path can be copied.
std::string wrap(std::string_view text, size_t width, size_t indent);

// A bar that fills `share` of `width` columns, in steps of an eighth of a column.
std::string bar(double share, size_t width);

enum class Style : uint8_t { bold = 1, dim = 2, red = 31, yellow = 33, cyan = 36 };
std::string styled(std::string_view text, Style style, bool colour);

}  // namespace opscope
