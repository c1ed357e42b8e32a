#include "outside/report/text/diagnosis.h"

#include <fmt/ranges.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/report/json/json.h"
#include "outside/report/text/base/table.h"
#include "outside/report/text/base/terminal.h"
#include "outside/report/text/peaks.h"

namespace opscope {
namespace {

std::string status(const RuntimeHealth& runtime) {
  if (runtime.version.empty()) return "not available";
  if (runtime.profiler == Profiler::probe) return runtime.version + ", with opscope's probe";
  return runtime.version + (runtime.profiler ? ", with its own slower profiler" : ", but it cannot be profiled");
}

// Pairs of a label and its text. An empty label continues the line above.
std::vector<std::pair<std::string, std::string>> facts(const Diagnosis& diagnosis) {
  const Machine& machine = diagnosis.machine;
  std::vector<std::pair<std::string, std::string>> lines = {
      {"opscope", OPSCOPE_VERSION},
      {"machine", one_line(machine)},
      {"system", fmt::format("{} on {}", machine.kernel, machine.architecture)},
      {"load", diagnosis.other_load ? format_share(*diagnosis.other_load) + " of the cores in use" : "?"},
      {"clock", diagnosis.clock},
  };
  if (machine.clusters.size() > 1) {
    for (size_t i = 0; i < machine.clusters.size(); ++i)
      lines.emplace(lines.begin() + 2 + static_cast<ptrdiff_t>(i), "", one_line(machine.clusters[i]));
  }
  for (const RuntimeHealth& runtime : diagnosis.runtimes) {
    lines.emplace_back(runtime.name, status(runtime));
    if (runtime.profiler == Profiler::probe) lines.emplace_back("", "sees " + runtime.sees);
    for (const std::string& more : {runtime.library, runtime.problem, runtime.fix}) {
      if (!more.empty()) lines.emplace_back("", more);
    }
  }
  for (const BackendState& backend : diagnosis.backends) {
    lines.emplace_back(backend.name, backend.problem.empty()
                                         ? fmt::format("{}{}", fmt::join(backend.devices, ", "), backend.library)
                                         : backend.problem);
  }
  return lines;
}

}  // namespace

std::string render(const Diagnosis& diagnosis, const Output& output) {
  if (output.format == Format::json) return to_json(diagnosis);
  Table table{{{"item", Cells::words}, {"state", Cells::words}}};
  std::string text;
  for (const auto& [label, fact] : facts(diagnosis)) {
    table.rows.push_back({label.empty() ? table.rows.back()[0] : label, fact});
    // A fix may hold a command, which could not be pasted if it were broken into lines.
    const bool is_fix = std::ranges::count(diagnosis.runtimes, fact, &RuntimeHealth::fix) != 0;
    text += styled(fmt::format("{:13}", label), Style::bold, output.colour) +
            (is_fix ? printable(fact) + '\n' : wrap(printable(fact), output.width, 13));
  }
  return output.format == Format::text ? text : render(table, output);
}

}  // namespace opscope
