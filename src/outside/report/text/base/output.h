// The formats in which results are printed.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace opscope {

enum class Format : uint8_t { text, json, csv, markdown };
inline constexpr std::array<std::string_view, 4> format_names = {"text", "json", "csv", "md"};

// How much of a profile text and Markdown show. `run` and `record` print an overview, and `report` prints statistics
// for each operator.
enum class Detail : uint8_t { overview, statistics };

struct Output {
  Format format = Format::text;
  bool colour = false;
  size_t width = 80;  // in columns; only text is fitted to it
};

}  // namespace opscope
