#include "outside/report/text/parts/profile_tables.h"

#include <cmath>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/analysis/device_bounds.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/terminal.h"
#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

constexpr size_t bar_width = 14;

double fraction(double ns, const Breakdown& breakdown, Level level) {
  const int64_t whole_ns = breakdown.whole_ns[static_cast<size_t>(level)];
  return whole_ns > 0 ? ns / static_cast<double>(whole_ns) : 0;
}

std::string run_time(int64_t ns, const Breakdown& breakdown) { return format_duration(per_run(ns, breakdown)); }
std::string share(int64_t ns, const Breakdown& breakdown, Level level = Level::op) {
  return share_of(static_cast<double>(ns), breakdown, level);
}

// To save room, an image's batch size is left out when it is 1.
size_t first_shown_axis(const Dims& dims) { return dims.size() > 3 && dims[0] == 1 ? 1 : 0; }

// An axis whose size varies is written as in "1x8..128x64".
std::string shape_range(const ShapeRange& range) {
  if (range.rank_varies || range.least.size() != range.most.size()) return "varies";
  std::vector<std::string> axes;
  for (size_t axis = first_shown_axis(range.most); axis < range.most.size(); ++axis) {
    const int64_t least = range.least[axis];
    axes.push_back(least == range.most[axis] ? std::to_string(least) : fmt::format("{}..{}", least, range.most[axis]));
  }
  return fmt::format("{}", fmt::join(axes, "x"));
}

// The shape of the first tensor, from position `from` on, that is not a constant.
std::string shape(std::span<const NamedTensor> tensors, std::span<const ShapeRange> ranges = {}, size_t from = 0) {
  for (size_t i = from; i < tensors.size(); ++i) {
    if (tensors[i].constant || !tensors[i].tensor.known()) continue;
    if (i < ranges.size() && ranges[i].varies()) return shape_range(ranges[i]);
    const Dims& dims = tensors[i].tensor.dims;
    return format_dims(std::span(dims).subspan(first_shown_axis(dims)));
  }
  return "?";
}

std::string in_phase(const std::string& name, const Row& row) {
  return row.phase.empty() || row.phase == name ? name : fmt::format("{}: {}", row.phase, name);
}

std::string short_type(const Row& row) { return std::string(short_type_of(row)); }

// Removes the TYPE column unless rows are named after modules. Only the type tells a module's operators apart.
Table without_needless_types(Table table, std::span<const Row> rows) {
  if (std::ranges::none_of(rows, &Row::is_in_module)) table.remove_column(1);
  return table;
}

std::string shapes_of(const Row& row) {
  if (!row.outputs.empty())
    return fmt::format("{} → {}", shape(row.inputs, row.input_ranges), shape(row.outputs, row.output_ranges));
  if (row.inputs.empty()) return "";
  return shape(row.inputs, row.input_ranges, dialect_of(row).main_input(row.type));
}

// Whether the rows of `level` and a positive unattributed time add up to the profiled time. That holds for the kernels
// of a profile without operators.
bool leaves_unattributed(Level level, const Breakdown& breakdown) {
  int64_t sum = breakdown.unattributed_ns;
  for (const Row& row : breakdown.rows) sum = add(sum, row.level == level ? row.self_ns : 0);
  return breakdown.unattributed_ns > 0 && sum == breakdown.profiled_ns;
}

std::string six_digits(std::optional<double> value) { return value ? fmt::format("{:.6g}", *value) : ""; }

// When a program ran several models, puts the number of `model` before the name, as in "[2] conv1".
std::optional<std::string> with_model_number(const std::string& name, const std::string& model,
                                             const Breakdown& breakdown) {
  const auto found = std::ranges::find(breakdown.models, model);
  if (breakdown.models.size() < 2 || found == breakdown.models.end()) return std::nullopt;
  return fmt::format("[{}] {}", found - breakdown.models.begin() + 1, name);
}

}  // namespace

std::vector<Row> with_rest(std::span<const Row> rows, size_t shown) {
  if (shown >= rows.size()) return {rows.begin(), rows.end()};
  std::vector<Row> groups(rows.begin(), rows.begin() + static_cast<ptrdiff_t>(shown + 1));
  Row& rest = groups.back();
  for (const Row& row : rows.subspan(shown + 1)) merge(rest, row);
  rest.name = fmt::format("… and {} more", rows.size() - shown);
  rest.inserted = 0;
  return groups;
}

std::string column_title(Level level) {
  static constexpr std::array<const char*, level_names.size()> titles = {"SCOPE",    "OPERATOR", "KERNEL",
                                                                         "TRANSFER", "CALL",     "TASK"};
  return titles.at(static_cast<size_t>(level));
}

std::string column_title(GroupBy by) {
  static constexpr std::array<const char*, group_by_names.size()> titles = {"OPERATOR", "TYPE",     "KIND",
                                                                            "LAYER",    "OPERATOR", "BLOCK"};
  return titles.at(static_cast<size_t>(by));
}

double per_run(int64_t sum, const Breakdown& breakdown) {
  return static_cast<double>(sum) / static_cast<double>(std::max<int64_t>(breakdown.runs, 1));
}

std::string label(const Row& row, const Breakdown& breakdown) {
  const std::string name = row.is_in_module() ? row.inside : row.label();
  const std::string with_phase = in_phase(name, row);
  const bool is_phase_in_model = without_phase(row.model, row.phase) != row.model;
  return with_model_number(is_phase_in_model ? name : with_phase, row.model, breakdown).value_or(with_phase);
}

std::string macs_cell(const Row& row, const Breakdown& breakdown) {
  if (!row.macs) return "?";
  return *row.macs == 0 ? "-" : format_count(per_run(*row.macs, breakdown));
}

std::string of_peak(const Row& row) { return row.of_peak() ? format_share(*row.of_peak()) : "?"; }

bool has_device_bounds(const Breakdown& breakdown) {
  return std::ranges::any_of(breakdown.rows, [](const Row& row) { return row.on_device && row.of_peak(); });
}

int64_t device_work_ns(const Breakdown& breakdown) {
  int64_t sum = 0;
  for (const Row& row : breakdown.rows) sum = add(sum, row.level == Level::op ? 0 : row.device_ns.value_or(0));
  return sum;
}

std::string ShareBase::share(double part_ns) const {
  return format_share(ns > 0 ? part_ns / static_cast<double>(ns) : 0);
}

ShareBase share_base(const Breakdown& breakdown, Level level) {
  const int64_t whole_ns = breakdown.whole_ns[static_cast<size_t>(level)];
  const int64_t device_ns = device_work_ns(breakdown);
  if (device_ns == 0) return {"SHARE", whole_ns};
  const auto is_on_host = [&](const Row& row) { return row.level == level && !row.device_ns; };
  if (level != Level::op && std::ranges::none_of(breakdown.rows, is_on_host)) return {"OF DEVICE", device_ns};
  return {whole_ns == breakdown.profiled_ns ? "OF RUN" : "OF THESE", whole_ns};
}

std::string share_of(double ns, const Breakdown& breakdown, Level level) {
  return format_share(fraction(ns, breakdown, level));
}

Table kinds_table(const Breakdown& breakdown, size_t limit, Level level) {
  std::vector<Row> kinds = rows_in_view(breakdown.rows, {.by = GroupBy::kind, .level = level});
  if (kinds.size() > limit) {
    Row& rest = kinds[limit - 1];
    for (const Row& row : std::span(kinds).subspan(limit)) merge(rest, row);
    rest.name = fmt::format("{} more kinds", kinds.size() - limit + 1);
    kinds.resize(limit);
  }
  return groups_table(breakdown, kinds, GroupBy::kind);
}

Table groups_table(const Breakdown& breakdown, std::span<const Row> rows, GroupBy by) {
  Table table{{{column_title(by), Cells::names},
               {"OPS"},
               {"TIME"},
               {"SHARE"},
               {"", Cells::bars},
               {"MACS"},
               {"OF PEAK"},
               {"", Cells::words}}};
  for (const Row& row : rows) {
    table.rows.push_back(
        {by == GroupBy::layer ? label(row, breakdown) : in_phase(row.name, row), std::to_string(row.operators),
         run_time(row.self_ns, breakdown), share(row.self_ns, breakdown, row.level),
         bar(fraction(static_cast<double>(row.self_ns), breakdown, row.level), bar_width), macs_cell(row, breakdown),
         of_peak(row), row.inserted > 0 ? fmt::format("{} inserted", row.inserted) : ""});
  }
  if (rows.empty() || rows[0].level == Level::op || leaves_unattributed(rows[0].level, breakdown)) {
    table.rows.push_back({"unattributed", "", run_time(breakdown.unattributed_ns, breakdown),
                          share(breakdown.unattributed_ns, breakdown)});
  }
  if (!breakdown.bound_ns && !has_device_bounds(breakdown)) table.remove_column(6);
  return table;
}

Table hottest_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{{{"HOTTEST LAYERS", Cells::names},
               {"TYPE", Cells::names},
               {"INPUT → OUTPUT", Cells::names, true},
               {"TIME"},
               {"SHARE"},
               {"OF PEAK"}}};
  for (const Row& row : rows) {
    table.rows.push_back({label(row, breakdown), short_type(row), shapes_of(row), run_time(row.self_ns, breakdown),
                          share(row.self_ns, breakdown, row.level), of_peak(row)});
  }
  return without_needless_types(std::move(table), rows);
}

Table statistics_table(const Breakdown& breakdown, std::span<const Row> rows) {
  if (rows.empty()) return {};
  const ShareBase base = share_base(breakdown, rows[0].level);
  Table table{{{column_title(rows[0].level), Cells::names},
               {"TYPE", Cells::names},
               {"CALLS"},
               {"MEAN"},
               {"MIN", Cells::numbers, true},
               {"SPREAD", Cells::numbers, true},
               {base.title}}};
  for (const Row& row : rows) {
    const std::string spread = row.calls > 1 && row.total_ns > 0 && row.times.is_known()
                                   ? "±" + format_share(row.stddev_ns() / row.mean_ns())
                                   : "?";
    table.rows.push_back({label(row, breakdown), short_type(row), std::to_string(row.calls),
                          format_duration(row.mean_ns()), row.times.is_known() ? duration(row.times.min_ns) : "?",
                          spread, base.share(static_cast<double>(row.self_ns))});
  }
  // The TYPE column is left out when it would only repeat the names.
  if (std::ranges::all_of(rows, [](const Row& row) {
        return !row.is_in_module() && ((row.name + " ").starts_with(row.type + " ") || row.type == "kernel");
      }))
    table.remove_column(1);
  if (rows[0].is_in_module()) table.columns[1].title = std::exchange(table.columns[0].title, "MODULE");
  return table;
}

Table outside_runs_table(const Breakdown& breakdown, std::span<const Row> rows, size_t limit) {
  Table table{{{column_title(rows.front().level) + "S OUTSIDE THE RUNS", Cells::names},
               {"TYPE", Cells::names},
               {"CALLS"},
               {"TOTAL TIME"}}};
  const auto shown = rows.first(std::min(limit, rows.size()));
  for (const Row& row : shown)
    table.rows.push_back({label(row, breakdown), short_type(row), with_commas(row.calls), duration(row.self_ns)});
  if (shown.size() < rows.size()) {
    const Row rest = with_rest(rows.subspan(shown.size()), 0).back();
    table.rows.push_back({rest.name, "", with_commas(rest.calls), duration(rest.self_ns)});
  }
  return without_needless_types(std::move(table), shown);
}

Table varying_shapes_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{{{"SHAPES THAT VARY", Cells::names}, {"TYPE", Cells::names}, {"INPUT → OUTPUT", Cells::names}}};
  for (const Row& row : rows) {
    if (std::ranges::any_of(row.input_ranges, &ShapeRange::varies))
      table.rows.push_back({label(row, breakdown), short_type(row), shapes_of(row)});
  }
  return without_needless_types(std::move(table), rows);
}

Table threads_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{{{"IN PARALLEL", Cells::names},
               {"TYPE", Cells::names},
               {"TIME"},
               {"THREADS"},
               {"EFFICIENCY"},
               {"IMBALANCE", Cells::numbers, true}}};
  for (const Row& row : rows) {
    if (row.parallel.threads == 0) continue;
    table.rows.push_back({label(row, breakdown), short_type(row), run_time(row.self_ns, breakdown),
                          std::to_string(row.parallel.threads), format_share(row.parallel.efficiency().value_or(0)),
                          row.parallel.imbalance() ? format_share(*row.parallel.imbalance()) : "?"});
  }
  return without_needless_types(std::move(table), rows);
}

Table models_table(const Breakdown& breakdown, std::span<const ModelRuns> models) {
  Table table{{{"MODEL", Cells::names}, {"RUNTIME", Cells::names}, {"RUNS"}, {"MEDIAN"}, {"MAX"}, {"FIRST"}}};
  for (const auto& [name, runtime, latency] : models) {
    table.rows.push_back({with_model_number(name, name, breakdown).value_or(name), runtime, with_commas(latency.runs),
                          duration(latency.median_ns), duration(latency.max_ns), duration(latency.first_ns)});
  }
  return table;
}

Table roofline_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{{{"ROOFLINE", Cells::names},
               {"RATE"},
               {"MACS A BYTE", Cells::numbers, true},
               {"BOUND BY", Cells::words},
               {"OF PEAK"}}};
  for (const Row& row : rows) {
    if (!row.of_peak()) continue;
    const bool computes = row.bound_by() == "compute";
    const auto rate = computes ? row.macs_per_second() : row.bytes_per_second();
    std::string bound(row.bound_by());
    if (computes && row.on_device) bound += fmt::format(" in {}", fmt::join(peak_types_of(row), "+"));
    table.rows.push_back({label(row, breakdown), format_rate(rate.value_or(0), computes ? "MAC" : "B"),
                          row.intensity() ? fmt::format("{:.1f}", *row.intensity()) : "?", bound, of_peak(row)});
  }
  return table;
}

Table counters_table(const Breakdown& breakdown, std::span<const Row> rows) {
  Table table{{{"IN ONE RUN", Cells::names}, {"TIME"}}};
  for (const Row& row : rows) table.rows.push_back({label(row, breakdown), run_time(row.self_ns, breakdown)});
  for (size_t counter = 0; counter < breakdown.counters.size(); ++counter) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return row.counts[counter].has_value(); })) continue;
    table.columns.push_back({printable(breakdown.counters[counter])});
    for (size_t i = 0; i < rows.size(); ++i) {
      table.rows[i].push_back(rows[i].counts[counter] ? format_count(per_run(*rows[i].counts[counter], breakdown))
                                                      : "?");
    }
  }
  return table;
}

Table alive_table(const TensorMemory& memory) {
  constexpr size_t shown = 8;
  Table table{{{"ALIVE AT THE PEAK", Cells::names}, {"MADE BY", Cells::names}, {"SHAPE", Cells::names}, {"SIZE"}}};
  for (const AliveTensor& alive : std::span(memory.alive).first(std::min(shown, memory.alive.size()))) {
    const auto bytes = alive.tensor.bytes();
    table.rows.push_back({alive.name, alive.layer.value_or("(an input)"), shape(std::array<NamedTensor, 1>{alive}),
                          bytes ? format_bytes(static_cast<double>(*bytes)) : "?"});
  }
  table.rows.push_back({fmt::format("all {}, during", memory.alive.size()), memory.peak_operator, "",
                        format_bytes(static_cast<double>(memory.activations_bytes))});
  return table;
}

Table csv_table(const Breakdown& breakdown, std::span<const Row> rows) {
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
               {"bytes"},
               {"macs_per_second"},
               {"bytes_per_second"},
               {"intensity"},
               {"bound", Cells::words},
               {"of_peak"}}};
  for (const std::string& counter : breakdown.counters) table.columns.push_back({printable(counter)});
  table.columns.insert(
      table.columns.end(),
      {{"model", Cells::names}, {"parallel_efficiency"}, {"imbalance"}, {"phase", Cells::names}, {"device_ns"}});
  if (breakdown.sampling)
    table.columns.insert(table.columns.end(),
                         {{"samples"}, {"main_instructions", Cells::words}, {"main_function", Cells::names}});
  if (breakdown.heap)
    table.columns.insert(
        table.columns.end(),
        {{"allocations"}, {"allocated_bytes"}, {"runtime_allocated_bytes"}, {"total_allocated_bytes"}});
  using std::to_string;
  for (const Row& row : rows) {
    const auto if_calls_were_timed = [&](int64_t ns) { return row.times.is_known() ? to_string(ns) : ""; };
    table.rows.push_back({row.name, row.type, std::string(name_of(row.kind)), std::string(name_of(row.level)),
                          row.layers ? fmt::format("{}", fmt::join(*row.layers, " + ")) : "", to_string(row.calls),
                          to_string(row.self_ns), to_string(row.total_ns), to_string(std::llround(row.mean_ns())),
                          if_calls_were_timed(row.times.min_ns), if_calls_were_timed(row.times.max_ns),
                          if_calls_were_timed(std::llround(row.stddev_ns())), csv_number(row.macs),
                          csv_number(row.bytes), six_digits(row.macs_per_second()), six_digits(row.bytes_per_second()),
                          six_digits(row.intensity()), std::string(row.bound_by()), six_digits(row.of_peak())});
    for (const auto& count : row.counts) table.rows.back().push_back(csv_number(count));
    table.rows.back().insert(table.rows.back().end(),
                             {row.model, six_digits(row.parallel.efficiency()), six_digits(row.parallel.imbalance()),
                              row.phase, csv_number(row.device_ns)});
    auto& cells = table.rows.back();
    if (breakdown.sampling && !row.code) cells.resize(cells.size() + 3);
    if (row.code)
      cells.insert(cells.end(), {to_string(row.code->samples), std::string(name_of(row.code->main_instructions())),
                                 row.code->main_function()});
    if (const auto& sums = row.allocated)
      cells.insert(cells.end(), {to_string(sums->allocations), to_string(sums->bytes), to_string(sums->runtime_bytes),
                                 to_string(sums->total_bytes)});
  }
  // Without operators, an unattributed row could count the kernels' time a second time.
  if (!rows.empty() && std::ranges::count(breakdown.rows, Level::op, &Row::level) == 0) return table;
  table.rows.push_back(
      {"unattributed", "", "", "", "", "", to_string(breakdown.unattributed_ns), to_string(breakdown.unattributed_ns)});
  return table;
}

}  // namespace opscope
