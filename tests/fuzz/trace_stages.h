// What the commands do with a Trace once it has been read: the analyses, the reports and the exports.
#pragma once

#include <fcntl.h>

#include "fuzz/support.h"
#include "outside/analysis/split_by_shapes.h"
#include "outside/analysis/workloads/sort_runs.h"
#include "outside/export/chrome.h"
#include "outside/export/etdump.h"
#include "outside/export/folded.h"
#include "outside/export/perfetto.h"
#include "outside/fleet/fleet_sum.h"
#include "outside/jobs/compare/compare_saved.h"
#include "outside/layers/find_layers.h"
#include "outside/report/html/page.h"
#include "outside/report/text/difference.h"
#include "outside/report/text/profile.h"

namespace opscope::fuzz {

using Export = Result<> (*)(const Trace&, ExportOutput&);

inline void export_trace(Trace& trace, Choices& choices) {
  static const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  for (const Export write : choices.among<Export>({export_chrome, export_perfetto, export_folded, export_etdump})) {
    ExportOutput output(nowhere.get());
    std::ignore = write(trace, output);
  }
}

inline void report_slowest(Trace& trace, Choices&) {
  render(summarise(trace, Counting::steady_runs, 2), {}, Detail::statistics, {});
}

inline void report_some_runs(Trace& trace, Choices& choices) {
  for (const RunSelection& selection :
       choices.among<RunSelection>({{.workload = trace.workloads.back().name}, {.run = 1}})) {
    if (select_runs(trace, selection)) render(summarise(trace, Counting::steady_runs), {}, Detail::statistics, {});
  }
  std::ignore = select_runs(trace, {});
}

inline void compare_with_itself(Trace& trace, Choices&) {
  if (const auto found = compare_saved({"a", trace}, {"b", trace}, 0.01)) render(*found, {}, {});
}

inline void make_page(Trace& trace, Choices&) {
  page_of(summarise(trace, Counting::steady_runs), trace, Counting::steady_runs, {});
}

inline void sum_for_fleet(Trace& trace, Choices&) {
  const FleetReading reading{.by = GroupBy::layer, .slowest = 1};
  FleetSum sum = sum_of_trace("a", trace, reading);
  sum.add(sum, reading);
}

// It splits the trace's sites, so no other stage may follow it.
inline void report_by_shape(Trace& trace, Choices& choices) {
  split_by_shapes(trace);
  const Profile profile = summarise(trace, trace.sites.size() % 2 == 0 ? Counting::all_spans : Counting::steady_runs);
  for (const Format format : choices.among({Format::text, Format::json, Format::csv, Format::markdown})) {
    render(profile, {}, Detail::overview, {format});
    render(profile, {.by = GroupBy::layer}, Detail::statistics, {format});
  }
}

// Returns whether there is a trace. A stage takes many times as long as reading, so most inputs get none.
inline bool use(Result<Trace> trace, Choices& choices) {
  if (!trace || !choices.one_in(4) || !choices.affords(2048)) return trace.has_value();
  if (!trace->model) trace->model = find_recorded_layers(*trace).model;
  sort_into_workloads(*trace);
  for (const auto stage : choices.among({export_trace, report_slowest, report_some_runs, compare_with_itself, make_page,
                                         sum_for_fleet, report_by_shape}))
    stage(*trace, choices);
  return true;
}

}  // namespace opscope::fuzz
