// Writes figures that may be unknown, for the cells of tables and the lines of headings.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/base/units.h"

namespace opscope {

// Writes a time such as "2.41 ms", or `if_absent` if the time is unknown.
inline std::string duration(std::optional<double> ns, std::string_view if_absent = "?") {
  return ns ? format_duration(*ns) : std::string(if_absent);
}

inline std::string signed_duration(int64_t ns) { return (ns > 0 ? "+" : "") + duration(ns); }

// The number with all its digits, or an empty cell.
template <class T>
std::string csv_number(const std::optional<T>& value) {
  return value ? fmt::to_string(*value) : "";
}

// A small error keeps two digits, as in "0.00014%".
inline std::string relative_error(double error) {
  return error < 0.1 ? fmt::format("{:.2g}%", error * 100) : format_share(error);
}

inline std::string error_cell(std::optional<double> error) { return error ? relative_error(*error) : "?"; }

}  // namespace opscope
