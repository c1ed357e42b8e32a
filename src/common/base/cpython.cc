#include "common/base/cpython.h"

#include <algorithm>
#include <array>

namespace opscope::cpython {
namespace {

constexpr auto layouts = std::to_array<Layout>({
    {10, 32, 8, 176, 24, std::nullopt, 32, 96, 24, 112, 104, 120, 40, 0, 48, 72},
    {11, 40, 16, 152, 56, 8, 32, 56, 48, 128, 112, 136, 72, 184, 48, 72},
    {12, 40, 72, 136, 56, 0, 0, 56, 8, 128, 112, 136, 68, 192, 40, 56},
    {13, 40, 72, 152, 72, std::nullopt, 0, 56, 8, 128, 112, 136, 68, 200, 40, 56},
});

// In 3.10, each entry has the length of some bytecode, and the change of line before it.
int line_in_pairs(std::string_view table, int line, int64_t instruction) {
  constexpr int8_t no_line = -128;
  for (int64_t end = 0; table.size() >= 2; table.remove_prefix(2)) {
    const auto change = static_cast<int8_t>(table[1]);
    end += static_cast<uint8_t>(table[0]);
    if (change != no_line) line += change;
    if (2 * instruction < end) return change == no_line ? 0 : line;
  }
  return 0;
}

int signed_varint(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 5); ++i) {
    value |= (static_cast<uint32_t>(bytes[i]) & 63) << (6 * i);
    if ((bytes[i] & 64) == 0) break;
  }
  return static_cast<int>(value >> 1) * ((value & 1) != 0 ? -1 : 1);
}

// From 3.11 on, only the first byte of an entry has its top bit set. It holds the entry's form and its length.
int line_in_locations(std::string_view table, int64_t line, int64_t instruction) {
  constexpr int first_one_line_form = 10;
  constexpr int first_varint_form = 13;
  constexpr int no_line_form = 15;
  int64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto first = static_cast<uint8_t>(table[at]);
    if (first < 128) continue;
    const int form = first >> 3 & 15;
    if (form >= first_one_line_form && form < no_line_form)
      line += form < first_varint_form ? form - first_one_line_form : signed_varint(table.substr(at + 1));
    end += (first & 7) + 1;
    if (instruction < end) return form == no_line_form ? 0 : static_cast<int>(line);
  }
  return 0;
}

}  // namespace

int Layout::line_of(std::string_view table, int first, uint64_t code_address, uint64_t word) const {
  return minor == 10 ? line_in_pairs(table, first, static_cast<int32_t>(word))
                     : line_in_locations(table, first, static_cast<int64_t>(word - code_address - bytecode) / 2);
}

const Layout* layout_of(int minor, uint64_t free_threaded) {
  const auto* layout = std::ranges::find(layouts, minor, &Layout::minor);
  return layout == layouts.end() || (minor >= 13 && free_threaded != 0) ? nullptr : layout;
}

}  // namespace opscope::cpython
