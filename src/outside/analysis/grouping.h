// Views of a breakdown's rows: grouped, of one level, or the first few.
#pragma once

#include <array>
#include <span>

#include "outside/analysis/breakdown.h"

namespace opscope {

enum class GroupBy : uint8_t { op, type, kind, layer, shape };
inline constexpr std::array<std::string_view, 5> group_by_names = {"op", "type", "kind", "layer", "shape"};

struct View {
  std::optional<GroupBy> by;
  std::optional<Level> level;
  std::optional<size_t> top;

  // Shapes split the trace's sites instead.
  bool is_grouped() const { return by && by != GroupBy::op && by != GroupBy::shape; }
};

// The most self time first. Levels are never mixed in one row.
std::vector<Row> rows_in_view(std::span<const Row> rows, const View& view);

// Adds `row` to `group`, and blanks what the two do not share.
void merge(Row& group, const Row& row);

}  // namespace opscope
