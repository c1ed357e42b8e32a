#include "outside/analysis/grouping.h"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace opscope {
namespace {

std::string key_of(const Row& row, GroupBy by) {
  if (by == GroupBy::type) return row.type;
  if (by == GroupBy::kind) return std::string(name_of(row.kind));
  if (by == GroupBy::block) return row.block.empty() ? std::string(in_no_block) : row.block;
  if (row.inserted > 0) return "(inserted by the runtime)";
  if (row.is_in_module()) return row.inside;
  if (!row.phase.empty() && row.layers && !row.layers->empty()) return row.layers->front();
  return row.inside.empty() ? row.name : row.inside + "/" + row.name;
}

std::vector<Row> group(std::span<const Row> rows, GroupBy by) {
  std::vector<Row> groups;
  std::map<std::tuple<Level, std::string_view, std::string_view, std::string>, size_t> places;
  for (const Row& row : rows) {
    const auto [place, added] =
        places.try_emplace({row.level, row.phase,
                            keeps_models_apart(by) ? std::string_view(row.model) : std::string_view(), key_of(row, by)},
                           groups.size());
    if (added) {
      groups.push_back(row);
    } else {
      merge(groups[place->second], row);
    }
    groups[place->second].name = std::get<std::string>(place->first);
    groups[place->second].inside.clear();
  }
  for (Row& row : groups) {
    std::unordered_set<std::string> seen;
    if (row.layers) std::erase_if(*row.layers, [&](const std::string& layer) { return !seen.insert(layer).second; });
  }
  std::ranges::stable_sort(groups, std::greater(), &Row::self_ns);
  return groups;
}

}  // namespace

void merge(Row& group, const Row& row) {
  merge_members<RowIdentity>(group, row);
  merge_members<RowSums>(group, row);
  if (group.layers && row.layers) group.layers->insert(group.layers->end(), row.layers->begin(), row.layers->end());
  for (size_t i = 0; i < group.counts.size(); ++i) group.counts[i] = add(group.counts[i], row.counts[i]);
  if (row.code) (group.code ? *group.code : group.code.emplace()).add(*row.code);
  // The members below describe one operator, so they would mislead in a group even if all its operators agree.
  group.runtime_name.clear();
  group.inputs.clear();
  group.outputs.clear();
  group.input_ranges.clear();
  group.output_ranges.clear();
  group.launched_by.clear();
}

std::vector<Row> rows_in_view(std::span<const Row> rows, const View& view) {
  std::vector<Row> shown = view.is_grouped() ? group(rows, *view.by) : std::vector(rows.begin(), rows.end());
  std::erase_if(shown, [&](const Row& row) { return view.level && row.level != view.level; });
  shown.resize(std::min(shown.size(), view.top.value_or(SIZE_MAX)));
  return shown;
}

}  // namespace opscope
