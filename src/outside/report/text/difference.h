// What `compare` found, in any format.
#pragma once

#include <optional>
#include <string>

#include "outside/jobs/compare/compare.h"
#include "outside/report/text/base/table.h"

namespace opscope {

// `top` limits the number of layers. Without it, text and Markdown show a few, and JSON and CSV show all.
std::string render(const Difference& found, std::optional<size_t> top, const Output& output);

// A ratio as a change, such as "+3.1%". A ratio of 2 or more is written as "×2.50".
std::string format_change(double ratio);
std::string format_interval(const Ratio& ratio);

// One row of times and memory for each side, and one for the change. Empty unless both sides have a latency.
Table sides_table(const ComparedSide& a, const ComparedSide& b);

}  // namespace opscope
