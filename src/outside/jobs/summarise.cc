#include "outside/jobs/summarise.h"

#include <map>

#include "common/base/units.h"
#include "outside/machine/machine.h"

namespace opscope {
namespace {

std::vector<std::string> warnings_of(const Trace& trace) {
  std::vector<std::string> warnings;
  if (const auto& measured = trace.measurement) {
    warnings = measured->warnings;
    if (measured->interrupted) warnings.emplace_back("interrupted: these are the runs that had ended");
    if (measured->other_load.value_or(0) >= busy_load) {
      warnings.push_back(
          fmt::format("the machine was busy: other programs used {} of its cores, so times may be high and uneven",
                      format_share(measured->other_load.value_or(0))));
    }
    if (!measured->counters.empty() && measured->profiler != "probe")
      warnings.emplace_back("counters need opscope's probe, so there are none");
    if (trace.machine && measured->threads > trace.machine->cores) {
      warnings.push_back(fmt::format("{} threads shared {}", measured->threads, plural(trace.machine->cores, "core")));
    }
  }
  std::map<std::string, std::vector<std::string>> refused;
  for (const Setting& refusal : trace.counters.refusals) refused[refusal.value].push_back(refusal.key);
  for (const auto& [reason, names] : refused)
    warnings.push_back(fmt::format("cannot count {}: {}", fmt::join(names, ", "), reason));
  const Source& source = trace.source;
  if (!source.complete)
    warnings.emplace_back("the file is incomplete: it was cut, or its program was killed or is still running");
  if (!source.open.empty())
    warnings.push_back(fmt::format("{} never ended; the last was \"{}\"", plural(std::ssize(source.open), "span"),
                                   source.open.back()));
  if (source.dropped > 0)
    warnings.push_back(fmt::format("{} did not fit in the trace", plural(source.dropped, "event")));
  if (source.invalid > 0) warnings.push_back(fmt::format("{} could not be read", plural(source.invalid, "event")));
  return warnings;
}

}  // namespace

Profile summarise(const Trace& trace, bool all_runs) {
  Profile profile{
      trace.source,         trace.measurement, trace.machine, latency_of(trace, all_runs), break_down(trace, all_runs),
      tensor_memory(trace), warnings_of(trace)};
  const auto& rows = profile.breakdown.rows;
  if (const auto fast = std::ranges::find_if(rows, [](const Row& row) { return row.of_peak() > 1.05; });
      fast != rows.end()) {
    profile.warnings.push_back(
        fmt::format("\"{}\" beat its bound: its kernel takes a shortcut, or the peaks are low and opscope machine "
                    "should measure them again",
                    fast->name));
  }
  return profile;
}

}  // namespace opscope
