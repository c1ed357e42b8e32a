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

}  // namespace

std::string one_line(const Machine& machine) {
  std::string cores = plural(machine.cores, "core");
  if (machine.cpu_quota) cores += " with " + describe_quota(*machine.cpu_quota);
  return fmt::format("{}, {}, {}", machine.processor, cores, format_bytes(static_cast<double>(machine.memory_bytes)));
}

std::string render(const MeasuredMachine& measured, const Output& output) {
  if (output.format == Format::json) return to_json(measured);
  const Machine& machine = measured.machine;
  std::string table = render(peaks_table(*machine.peaks, output.format == Format::csv), output);
  if (output.format == Format::csv) return table;
  const std::string title = one_line(machine);
  return (output.format == Format::markdown ? "### " + markdown_text(title)
                                            : styled(printable(title), Style::bold, output.colour)) +
         "\n\n" + table;
}

}  // namespace opscope
