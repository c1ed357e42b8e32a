#include "outside/report/text/peaks.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/machine/machine.h"
#include "outside/report/json/json.h"
#include "outside/report/text/base/table.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

std::string size_of(const MemoryPeak& level) {
  if (level.size_bytes == 0) return "";
  return fmt::format("{} × {}", level.copies, format_bytes(static_cast<double>(level.size_bytes)));
}

Table peaks_table(const Peaks& peaks, bool is_csv) {
  Table table{{{"PEAK", Cells::words}, {"OF", Cells::words}, {"1 THREAD"}, {"ALL " + std::to_string(peaks.threads)}}};
  if (is_csv)
    table = {{{"peak", Cells::words}, {"of", Cells::words}, {"one_thread"}, {"all_threads"}, {"unit", Cells::words}}};
  const auto add_row = [&](std::string name, std::string detail, const Rate& rate, const char* unit) {
    const auto cell = [&](double value) { return is_csv ? fmt::format("{:.0f}", value) : format_rate(value, unit); };
    table.rows.push_back(
        {std::move(name), std::move(detail), cell(rate.one_thread), cell(rate.all_threads), fmt::format("{}/s", unit)});
  };
  for (const ComputePeak& peak : peaks.compute)
    add_row(std::string(name_of(peak.type)), peak.instructions, peak.macs, "MAC");
  for (const MemoryPeak& level : peaks.memory) {
    add_row(level.name + " read", size_of(level), level.read_bytes, "B");
    add_row(level.name + " read and write", size_of(level), level.mixed_bytes, "B");
  }
  return table;
}

// Each cluster that was measured, and then the cores that the user chose if they span several.
std::vector<Cluster> measured_sets(const Machine& machine) {
  Cluster chosen = confinement_of(machine).value_or(Cluster{.cores = machine.used_cores});
  chosen.peaks = machine.peaks;
  if (machine.clusters.size() < 2) return {chosen};
  std::vector<Cluster> sets;
  for (const Cluster& cluster : machine.clusters) {
    if (cluster.peaks) sets.push_back(cluster);
  }
  if (std::ranges::count(sets, chosen.cores, &Cluster::cores) == 0) sets.push_back(std::move(chosen));
  return sets;
}

Table csv_of_sets(const std::vector<Cluster>& sets) {
  Table table{peaks_table({}, true).columns};
  table.columns.push_back({"cores", Cells::words});
  for (const Cluster& set : sets) {
    Table part = peaks_table(*set.peaks, true);
    for (auto& row : part.rows) table.rows.emplace_back(std::move(row)).push_back(format_core_list(set.cores));
  }
  return table;
}

}  // namespace

std::string one_line(const Machine& machine) {
  std::string cores = plural(machine.cores, "core");
  if (machine.cpu_quota) cores += " with " + describe_quota(*machine.cpu_quota);
  return fmt::format("{}, {}, {}", machine.processor, cores, format_bytes(static_cast<double>(machine.memory_bytes)));
}

std::string one_line(const Cluster& cluster) {
  std::string line = describe_cores(cluster);
  if (cluster.max_frequency_hz)
    line += fmt::format(", up to {:.3g} GHz", static_cast<double>(*cluster.max_frequency_hz) / 1e9);
  return line;
}

std::string render(const MeasuredMachine& measured, const Output& output) {
  if (output.format == Format::json) return to_json(measured);
  const Machine& machine = measured.machine;
  const std::vector<Cluster> sets = measured_sets(machine);
  if (output.format == Format::csv) return render(csv_of_sets(sets), output);
  const auto title = [&](const char* marks, const std::string& words) {
    return output.format == Format::markdown ? fmt::format("{} {}\n", marks, markdown_text(words))
                                             : styled(printable(words), Style::bold, output.colour) + '\n';
  };
  std::string text = title("###", one_line(machine));
  for (const Cluster& set : sets) {
    if (confinement_of(machine)) text += '\n' + title("####", one_line(set));
    text += '\n' + render(peaks_table(*set.peaks, false), output);
  }
  return text;
}

}  // namespace opscope
