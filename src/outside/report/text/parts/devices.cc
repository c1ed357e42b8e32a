#include "outside/report/text/parts/devices.h"

#include "common/base/units.h"
#include "outside/report/text/base/figures.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/parts/profile_tables.h"

namespace opscope {
namespace {

constexpr size_t device_bar_width = 14;

int64_t time_on_device(const Row& row) { return row.device_ns.value_or(0); }

// The time of all work on devices, and the part of it that no operator launched.
struct DeviceTotals {
  int64_t all_ns = 0;
  int64_t outside_operators_ns = 0;
};

DeviceTotals device_totals(const Breakdown& breakdown) {
  const int64_t all_ns = device_work_ns(breakdown);
  int64_t of_operators_ns = 0;
  for (const Row& row : breakdown.rows)
    of_operators_ns = add(of_operators_ns, row.level == Level::op ? time_on_device(row) : 0);
  return {all_ns, std::max<int64_t>(all_ns - of_operators_ns, 0)};
}

// The first cells of a row: its name, and its time on devices with that time's share and bar.
std::vector<std::string> device_cells(std::string name, int64_t ns, const DeviceTotals& totals,
                                      const Breakdown& breakdown) {
  if (ns == 0) return {std::move(name), "-", "-", ""};
  const double share = static_cast<double>(ns) / static_cast<double>(std::max(totals.all_ns, ns));
  return {std::move(name), format_duration(per_run(ns, breakdown)), format_share(share), bar(share, device_bar_width)};
}

}  // namespace

Table devices_table(const Profile& profile) {
  Table table{{{"DEVICE", Cells::names}, {"BUSY"}, {"IDLE"}, {"KERNELS"}, {"COPIES"}, {"DELAY"}, {"CLOCK"}}};
  const Breakdown& breakdown = profile.breakdown;
  const auto count = [&](int64_t sum) { return format_count(per_run(sum, breakdown)); };
  const auto name = [&](const Device& device) {
    const bool has_several_processes = profile.devices.front().device.process != profile.devices.back().device.process;
    if (has_several_processes) return fmt::format("process {}: {} {}", device.process, device.index, device.name);
    return profile.devices.size() > 1 ? fmt::format("{} {}", device.index, device.name) : device.name;
  };
  for (const DeviceUse& use : profile.devices) {
    const double whole = use.whole_ns();
    table.rows.push_back(
        {name(use.device), format_duration(per_run(use.busy_ns, breakdown)),
         whole > 0 ? format_share(static_cast<double>(use.idle_ns) / whole) : "?", count(use.kernels),
         use.transfers > 0
             ? fmt::format("{}, {}", count(use.transfers), format_bytes(per_run(use.transfer_bytes, breakdown)))
             : "-",
         duration(use.median_delay_ns), use.device.clock ? "±" + format_duration(use.device.clock->error_ns) : "?"});
  }
  if (std::ranges::none_of(profile.devices, [](const DeviceUse& use) { return use.device.clock.has_value(); }))
    table.remove_column(6);
  return table;
}

Table ranks_table(std::span<const RankUse> ranks) {
  Table table{{{"RANK", Cells::words}, {"RUNS"}, {"COMPUTE"}, {"COMMUNICATION"}, {"OVERLAPPED"}, {"IDLE"}}};
  for (const RankUse& use : ranks) {
    auto& cells = table.rows.emplace_back(std::vector{std::to_string(use.rank), with_commas(use.runs)});
    for (const int64_t ns : {use.compute_ns, use.communication_ns, use.overlap_ns, use.idle_ns})
      cells.push_back(format_duration(static_cast<double>(ns) / static_cast<double>(std::max<int64_t>(use.runs, 1))));
  }
  return table;
}

Table device_time_table(const Breakdown& breakdown, size_t limit) {
  // Without operators, this table would only repeat that of the kernels.
  if (std::ranges::count(breakdown.rows, Level::op, &Row::level) == 0) return {};
  std::vector<const Row*> rows;
  for (const Row& row : breakdown.rows) {
    if (row.device_ns > 0 && (row.level == Level::op || row.launched_by.empty())) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::device_ns);
  const DeviceTotals totals = device_totals(breakdown);
  Table table{{{"ON THE DEVICE", Cells::names}, {"DEVICE"}, {"SHARE"}, {"", Cells::bars}, {"HOST"}, {"OF PEAK"}}};
  for (const Row* row : std::span(rows).first(std::min(limit, rows.size()))) {
    table.rows.push_back(device_cells(label(*row, breakdown), *row->device_ns, totals, breakdown));
    table.rows.back().push_back(row->level == Level::op ? format_duration(per_run(row->self_ns, breakdown)) : "-");
    table.rows.back().push_back(of_peak(*row));
  }
  if (!has_device_bounds(breakdown)) table.remove_column(5);
  return table;
}

Table device_groups_table(const Breakdown& breakdown, GroupBy by, size_t limit) {
  std::vector<Row> groups = rows_in_view(breakdown.rows, {.by = by, .level = Level::op});
  std::ranges::stable_sort(groups, std::greater(), time_on_device);
  for (Row& group : groups) {
    if (by == GroupBy::layer) group.name = label(group, breakdown);
  }

  const DeviceTotals totals = device_totals(breakdown);
  const auto host_time = [&](int64_t ns) { return format_duration(per_run(ns, breakdown)); };
  Table table{{{column_title(by), Cells::names},
               {"DEVICE"},
               {"SHARE"},
               {"", Cells::bars},
               {"HOST"},
               {"OPS"},
               {"MACS"},
               {"OF PEAK"}}};
  for (const Row& group : with_rest(groups, limit)) {
    auto& cells = table.rows.emplace_back(device_cells(group.name, time_on_device(group), totals, breakdown));
    cells.insert(cells.end(), {host_time(group.self_ns), std::to_string(group.operators), macs_cell(group, breakdown),
                               group.on_device ? of_peak(group) : "-"});
  }
  table.rows.push_back(device_cells("unattributed", totals.outside_operators_ns, totals, breakdown));
  table.rows.back().push_back(host_time(breakdown.unattributed_ns));
  if (!has_device_bounds(breakdown)) table.remove_column(7);
  return table;
}

Table device_roofline_table(const Breakdown& breakdown, size_t limit) {
  std::vector<Row> rows;
  std::ranges::copy_if(breakdown.rows, std::back_inserter(rows),
                       [](const Row& row) { return row.of_peak().has_value(); });
  std::ranges::stable_sort(rows, std::greater(), time_on_device);
  rows.resize(std::min(limit, rows.size()));
  return roofline_table(breakdown, rows);
}

}  // namespace opscope
