#include "outside/report/profile_tables.h"

#include <cmath>

#include "common/base/units.h"
#include "outside/report/terminal.h"

namespace opscope {
namespace {

constexpr size_t bar_width = 16;

double fraction(double ns, const Breakdown& breakdown) {
  return breakdown.profiled_ns > 0 ? ns / static_cast<double>(breakdown.profiled_ns) : 0;
}

double per_run(int64_t sum, const Breakdown& breakdown) {
  return static_cast<double>(sum) / static_cast<double>(std::max<int64_t>(breakdown.runs, 1));
}

std::string time(int64_t ns, const Breakdown& breakdown) { return format_duration(per_run(ns, breakdown)); }
std::string share(int64_t ns, const Breakdown& breakdown) { return share_of(static_cast<double>(ns), breakdown); }

// A batch of one is left out of images, to save room.
std::string shape(const std::vector<NamedTensor>& tensors) {
  const auto first =
      std::ranges::find_if(tensors, [](const NamedTensor& named) { return !named.constant && named.tensor.known(); });
  if (first == tensors.end()) return "?";
  const Dims& dims = first->tensor.dims;
  return format_dims(std::span(dims).subspan(dims.size() > 3 && dims[0] == 1 ? 1 : 0));
}

std::string label(const Row& row) {
  return row.inserted > 0 && row.operators == 1 ? fmt::format("({})", row.name) : row.name;
}

// XNNPACK's types go on with details in brackets.
std::string short_type(const Row& row) { return row.type.substr(0, row.type.find(" (")); }

std::string optional_number(std::optional<int64_t> value) { return value ? std::to_string(*value) : ""; }

}  // namespace

std::string share_of(double ns, const Breakdown& breakdown) { return format_share(fraction(ns, breakdown)); }

Table kinds_table(const Breakdown& breakdown, size_t limit) {
  std::vector<Row> kinds = rows_in_view(breakdown.rows, {.by = GroupBy::kind, .level = Level::op});
  if (kinds.size() > limit) {
    Row& rest = kinds[limit - 1];
    for (const Row& row : std::span(kinds).subspan(limit)) merge(rest, row);
    rest.name = fmt::format("{} more kinds", kinds.size() - limit + 1);
    kinds.resize(limit);
  }
  return groups_table(breakdown, kinds, GroupBy::kind);
}

Table groups_table(const Breakdown& breakdown, std::span<const Row> rows, GroupBy by) {
  static constexpr std::array<const char*, 4> titles = {"OPERATOR", "TYPE", "KIND", "LAYER"};
  Table table{{{titles.at(static_cast<size_t>(by)), Cells::names},
               {"OPS"},
               {"TIME"},
               {"SHARE"},
               {"", Cells::bars},
               {"MACS"},
               {"", Cells::words}}};
  for (const Row& row : rows) {
    const std::string macs = !row.macs ? "?" : (*row.macs == 0 ? "-" : format_count(per_run(*row.macs, breakdown)));
    table.rows.push_back({row.name, std::to_string(row.operators), time(row.self_ns, breakdown),
                          share(row.self_ns, breakdown),
                          bar(fraction(static_cast<double>(row.self_ns), breakdown), bar_width), macs,
                          row.inserted > 0 ? fmt::format("{} inserted", row.inserted) : ""});
  }
  table.rows.push_back(
      {"unattributed", "", time(breakdown.unattributed_ns, breakdown), share(breakdown.unattributed_ns, breakdown)});
  return table;
}

Table hottest_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{{{"HOTTEST LAYERS", Cells::names}, {"INPUT → OUTPUT", Cells::names}, {"TIME"}, {"SHARE"}}};
  for (const Row& row : rows) {
    table.rows.push_back({label(row), fmt::format("{} → {}", shape(row.inputs), shape(row.outputs)),
                          time(row.self_ns, breakdown), share(row.self_ns, breakdown)});
  }
  return table;
}

Table statistics_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{
      {{"OPERATOR", Cells::names}, {"TYPE", Cells::names}, {"CALLS"}, {"MEAN"}, {"MIN"}, {"SPREAD"}, {"SHARE"}}};
  for (const Row& row : rows) {
    const std::string spread =
        row.calls > 1 && row.total_ns > 0 ? "±" + format_share(row.stddev_ns() / row.mean_ns()) : "?";
    table.rows.push_back({label(row), short_type(row), std::to_string(row.calls), format_duration(row.mean_ns()),
                          format_duration(static_cast<double>(row.times.min_ns)), spread,
                          share(row.self_ns, breakdown)});
  }
  return table;
}

Table data_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{{{"name", Cells::names},
               {"type", Cells::names},
               {"kind", Cells::words},
               {"level", Cells::words},
               {"layers", Cells::names},
               {"calls"},
               {"self_ns"},
               {"total_ns"},
               {"mean_ns"},
               {"min_ns"},
               {"max_ns"},
               {"stddev_ns"},
               {"macs"},
               {"bytes"}}};
  using std::to_string;
  for (const Row& row : rows) {
    table.rows.push_back({row.name, row.type, std::string(name_of(row.kind)), std::string(name_of(row.level)),
                          row.layers ? fmt::format("{}", fmt::join(*row.layers, " + ")) : "", to_string(row.calls),
                          to_string(row.self_ns), to_string(row.total_ns), to_string(std::llround(row.mean_ns())),
                          to_string(row.times.min_ns), to_string(row.times.max_ns),
                          to_string(std::llround(row.stddev_ns())), optional_number(row.macs),
                          optional_number(row.bytes)});
  }
  table.rows.push_back(
      {"unattributed", "", "", "", "", "", to_string(breakdown.unattributed_ns), to_string(breakdown.unattributed_ns)});
  return table;
}

}  // namespace opscope
