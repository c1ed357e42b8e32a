#include "outside/report/text/base/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "common/base/text.h"

namespace opscope {

namespace {

bool is_letter_or_digit(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || (c & 0x80) != 0; }

// How well a line of a name can end before a given byte, from worst to best.
enum class Break : uint8_t { inside_word, before_capital, before_index, between_words, between_parts };

Break break_before(std::string_view text, size_t position) {
  const char last = text[position - 1];
  const char next = text[position];
  if (next == ' ') return Break::between_parts;
  if (is_letter_or_digit(last)) {
    if (!is_letter_or_digit(next)) return Break::before_index;
    const bool starts_word = last >= 'a' && last <= 'z' && next >= 'A' && next <= 'Z';
    return starts_word ? Break::before_capital : Break::inside_word;
  }
  const bool is_index = std::isdigit(static_cast<unsigned char>(next)) != 0 || next == '*';
  if (last != ' ' && (is_index || !is_letter_or_digit(next))) return Break::before_index;
  return contains("/.; <", std::string_view(&last, 1)) ? Break::between_parts : Break::between_words;
}

// Where to end a line that has room for the first `size` bytes of `text`. It is the best break that is not too early.
size_t end_of_line(std::string_view text, size_t size) {
  for (const Break least : {Break::between_parts, Break::between_words, Break::before_index, Break::before_capital}) {
    const size_t earliest = least >= Break::between_words ? size / 3 : 0;
    for (size_t end = size; end > earliest; --end) {
      if (!continues_character(text[end]) && break_before(text, end) >= least) return end;
    }
  }
  return size;
}

size_t character_size(std::string_view text) {
  size_t size = 1;
  while (size < text.size() && continues_character(text[size])) ++size;
  return size;
}

}  // namespace

std::string_view start_that_fits(std::string_view text, size_t width) {
  size_t size = 0;
  for (size_t used = 0; size < text.size();) {
    const std::string_view character = text.substr(size, character_size(text.substr(size)));
    used += display_width(character);
    if (used > width) break;
    size += character.size();
  }
  return text.substr(0, size);
}

std::string_view end_that_fits(std::string_view text, size_t width) {
  size_t start = text.size();
  for (size_t used = 0; start > 0;) {
    size_t before = start - 1;
    while (before > 0 && continues_character(text[before])) --before;
    used += display_width(text.substr(before, start - before));
    if (used > width) break;
    start = before;
  }
  return text.substr(start);
}

std::vector<std::string> break_name(std::string_view text, size_t first_width, size_t later_width) {
  std::vector<std::string> lines;
  do {
    size_t size = start_that_fits(text, lines.empty() ? first_width : later_width).size();
    if (size < text.size()) size = size == 0 ? character_size(text) : end_of_line(text, size);
    const std::string_view line = text.substr(0, size);
    lines.emplace_back(line.substr(0, line.find_last_not_of(' ') + 1));
    text.remove_prefix(std::min(text.find_first_not_of(' ', size), text.size()));
  } while (!text.empty());
  return lines;
}

std::string elide(std::string_view text, size_t width) {
  if (display_width(text) <= width) return std::string(text);
  // The end of a name usually says more than its start, so it gets two thirds of the room.
  return fmt::format("{}…{}", start_that_fits(text, width / 3), end_that_fits(text, width - 1 - width / 3));
}

size_t display_width(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; })) return text.size();
  // fmt pads by columns, so the width follows from how much padding it adds.
  const size_t more_than_any = 2 * text.size();
  return more_than_any - (fmt::formatted_size("{:<{}}", text, more_than_any) - text.size());
}

std::string flow(const std::vector<std::string>& parts, std::string_view separator, size_t width,
                 std::string_view indent) {
  std::string text;
  size_t used = 0;
  for (const std::string& whole : parts) {
    const std::string part = elide(whole, text.empty() ? width : width - indent.size());
    if (!text.empty()) {
      const bool fits = used + display_width(separator) + display_width(part) <= width;
      text += fits ? std::string(separator) : fmt::format("\n{}", indent);
      used = fits ? used + display_width(separator) : indent.size();
    }
    text += part;
    used += display_width(part);
  }
  return text + '\n';
}

std::string wrap(std::string_view text, size_t width, size_t indent) {
  std::string wrapped;
  size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (!wrapped.empty()) {
      const bool fits = column + 1 + display_width(word) <= width;
      wrapped += fits ? " " : '\n' + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    wrapped += word;
    column += display_width(word);
  }
  return wrapped + '\n';
}

std::string bar(double share, size_t width) {
  static constexpr std::array<std::string_view, 9> blocks = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  std::string text;
  for (auto eighths = std::lround(std::clamp(share, 0.0, 1.0) * 8 * static_cast<double>(width)); eighths > 0;
       eighths -= 8) {
    text += blocks[std::min<size_t>(eighths, 8)];
  }
  return text;
}

std::string styled(std::string_view text, Style style, bool colour) {
  return colour && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text) : std::string(text);
}

}  // namespace opscope
