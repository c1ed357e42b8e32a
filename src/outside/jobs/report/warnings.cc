#include "outside/jobs/report/warnings.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/units.h"
#include "outside/analysis/latency.h"
#include "outside/analysis/sections/clusters.h"
#include "outside/jobs/report/doubts.h"
#include "outside/layers/find_layers.h"
#include "outside/machine/load.h"
#include "outside/machine/machine.h"
#include "outside/runtimes/runtime.h"

namespace opscope {
namespace {

std::string what_opscope_looks_for() {
  std::vector<std::string_view> probed;
  std::vector<std::string_view> with_header;
  std::string other_ways;
  for (const Runtime& runtime : known_runtimes()) {
    if (runtime.probe) probed.push_back(runtime.title);
    if (runtime.probe && runtime.probe->has_static_header) with_header.push_back(runtime.title);
    if (!runtime.without_probe.empty()) other_ways += fmt::format(". {}", runtime.without_probe);
  }
  return fmt::format("opscope looks for {}, OpenCL and CUDA, as shared libraries; for a static {} it has headers{}",
                     fmt::join(probed, ", "), fmt::join(with_header, " or "), other_ways);
}

void warn_if_overloaded(Warnings& warnings, const Trace& trace) {
  const auto latency = latency_of(trace, Counting::steady_runs);
  if (!latency || !latency->pacing || latency->pacing->service_ns < latency->pacing->period_ns) return;
  warnings.push_back(Warning{
      "cannot-keep-up",
      fmt::format(
          "it cannot keep up: a run takes {} and one is due every {}, so latency grows for as long as it is measured",
          format_duration(static_cast<double>(latency->pacing->service_ns)),
          format_duration(static_cast<double>(latency->pacing->period_ns)))});
}

void warn_about_measurement(Warnings& warnings, const Trace& trace, const Measurement& measured) {
  append(warnings, measured.warnings.all());
  if (measured.interrupted)
    warnings.push_back(Warning{"interrupted", "interrupted: only runs that had ended are counted"});
  warn_if_busy(warnings, measured.other_load);
  if (measured.period_ns > 0) warn_if_overloaded(warnings, trace);
  if (!measured.counters.empty() && measured.profiler != Profiler::probe)
    warnings.push_back(Warning{"no-counters", "counters need opscope's probe, so there are none"});
  if (trace.machine && measured.threads > usable_core_count(*trace.machine))
    warnings.push_back(Warning{"more-threads-than-cores", fmt::format("{} threads shared {}", measured.threads,
                                                                      describe_usable_cores(*trace.machine))});
}

void warn_if_cores_were_unequal(Warnings& warnings, const Trace& trace) {
  const std::vector<ClusterRuns> clusters = runs_by_cluster(trace);
  if (clusters.empty() || main_cluster(clusters)) return;
  warnings.push_back(
      Warning{"unequal-cores", fmt::format("the runs were on unequal cores, so their times differ and no peaks apply; "
                                           "to keep the program on one kind, start it with taskset -c {}",
                                           format_core_list(clusters[0].cluster.cores))});
}

std::string why_recording_is_empty(const Trace& trace, const Recording& recording) {
  if (trace.processes == 0) {
    return "opscope saw no runtime, because it could not enter the program: that may be statically linked or setuid, "
           "or ulimit -v may be too low. " +
           what_opscope_looks_for();
  }
  if (std::ranges::count(recording.warnings.ids, "process-not-recorded") != 0)
    return "nothing ran in the processes that opscope could record";
  if (recording.attached_to && !trace.probes.empty())
    return "the process ran nothing in its runtimes while it was recorded";
  const bool was_partly_recorded = !recording.attached_to && (recording.delay_ns > 0 || !recording.exit_status);
  const std::string missed = "nothing ran while it was recorded: check --delay and --duration";
  if (trace.probes.empty())
    return fmt::format("the program loaded no runtime that opscope knows{}. {}",
                       was_partly_recorded ? ", or " + missed : "", what_opscope_looks_for());
  return was_partly_recorded ? missed
                             : "the program ran nothing in the runtimes that it loaded. " + what_opscope_looks_for();
}

// The times of OpenCL's commands are read when the program waits for them or exits normally, and it may do neither.
int64_t untimed_commands(const Trace& trace) {
  std::vector<bool> enqueues;
  for (const Site& site : trace.sites)
    enqueues.push_back(site.level == Level::api && site.name.starts_with("clEnqueue"));
  if (std::ranges::count(enqueues, true) == 0) return 0;
  int64_t untimed = -trace.source.dropped;
  for (const Lane& lane : trace.lanes) {
    untimed += lane.device ? -std::ssize(lane.site)
                           : std::ranges::count_if(lane.site, [&](uint32_t site) { return enqueues[site]; });
  }
  return untimed;
}

void warn_about_recording(Warnings& warnings, const Trace& trace, const Recording& recording,
                          const Breakdown& breakdown) {
  append(warnings, recording.warnings.all());
  std::set<std::string> refusals;  // Several processes may give the same one.
  for (const ProbeStatus& status : trace.probes) {
    if (!status.refusal.empty()) refusals.insert(fmt::format("{} is not profiled: {}", status.runtime, status.refusal));
  }
  for (const std::string& refusal : refusals) warnings.push_back(Warning{"probe-refused", refusal});

  if (const auto lacking = recording.attached_to ? models_without_file(trace) : std::vector<uint32_t>();
      !lacking.empty()) {
    warnings.push_back(
        Warning{"model-not-found",
                fmt::format("there is no file for {} that the process had loaded, so layers and some MACs are unknown; "
                            "give it to opscope report --model",
                            plural(std::ssize(lacking), "model"))});
  }

  const bool is_empty =
      trace.lanes.empty() && trace.runs.empty() && trace.source.open.empty() && trace.source.dropped == 0;
  const bool is_explained =
      std::ranges::any_of(trace.notices, [](const Warning& one) { return one.id != "late-start"; });
  if (is_empty && refusals.empty() && !is_explained)
    warnings.push_back(Warning{"nothing-recorded", why_recording_is_empty(trace, recording)});
  if (const int64_t untimed = untimed_commands(trace); untimed > 0) {
    warnings.push_back(Warning{
        "untimed-commands", fmt::format("there are no times for {}: the program did not wait for them, or they failed",
                                        plural(untimed, "OpenCL command"))});
  }
  if (breakdown.outside_runs_ns > breakdown.profiled_ns) {
    warnings.push_back(Warning{
        "mostly-outside-runs",
        fmt::format("operators ran for longer outside the counted runs ({}) than in them; --all-runs counts those too",
                    format_duration(static_cast<double>(breakdown.outside_runs_ns)))});
  }
}

void warn_about_counters(Warnings& warnings, const Trace& trace, const Breakdown& breakdown) {
  const CounterSet& counters = trace.counters;
  if (!counters.names.empty() && counters.refusals.empty() && trace.counts.empty() && !breakdown.rows.empty())
    warnings.push_back(Warning{"no-counters", "no operator has counts: this runtime's probe does not read counters"});
  std::map<std::string, std::vector<std::string>> names_by_reason;
  for (const Setting& refusal : counters.refusals) names_by_reason[refusal.value].push_back(refusal.key);
  for (const auto& [reason, names] : names_by_reason)
    warnings.push_back(Warning{"no-counters", fmt::format("cannot count {}: {}", fmt::join(names, ", "), reason)});
}

std::string describe_open_spans(const Trace& trace) {
  const Source& source = trace.source;
  std::string text = fmt::format("{} never ended; \"{}\" was running", plural(std::ssize(source.open), "span"),
                                 source.running.empty() ? source.open.back() : source.running);
  if (source.running_operators.size() > 1) text += fmt::format(", inside \"{}\"", source.running_operators.front());
  if (ended_in_bare_run(trace)) text += ", and the trace does not show in which operator";
  return text;
}

std::string_view why_events_are_dropped(const Trace& trace) {
  if (trace.lifetime)
    return ": they came faster than opscope could store them, or after it was killed, so the counts are too low";
  if (trace.recording && trace.recording->attached_to)
    return ": recording stops at --max-size, when disk space runs low, or when opscope falls far behind";
  return trace.recording ? ": recording stops at --max-size, or when disk space runs low" : "";
}

void warn_about_lost_events(Warnings& warnings, const Trace& trace) {
  const Source& source = trace.source;
  if (!source.complete)
    warnings.push_back(
        Warning{"incomplete", "the file is incomplete: it was cut, or its program was killed or is still running"});
  // Open spans are expected when --duration ended the recording while the program ran on.
  const bool program_ran_on = source.complete && trace.recording && !trace.recording->exit_status;
  const bool is_explained = std::ranges::count(warnings, "unfinished-run", &Warning::id) != 0;
  if (!source.open.empty() && !program_ran_on && !is_explained)
    warnings.push_back(Warning{"open-spans", describe_open_spans(trace)});
  append(warnings, trace.notices);
  if (const int64_t dropped = source.dropped - source.dropped_with_notice; dropped > 0) {
    warnings.push_back(Warning{"trace-full", fmt::format("{} did not fit in the trace{}", plural(dropped, "event"),
                                                         why_events_are_dropped(trace))});
  }
  if (source.invalid > 0)
    warnings.push_back(Warning{"invalid-events", fmt::format("{} could not be read", plural(source.invalid, "event"))});
}

void warn_of_failed_runs(Warnings& warnings, const Trace& trace) {
  if (trace.failed_runs == 0) return;
  const std::string_view consequence = trace.runs.empty() ? "no call succeeded, so the rows show only failed calls"
                                                          : "the latency and the MACs cover only the other calls";
  warnings.push_back(Warning{"failed-runs", fmt::format("{} of a model returned an error or raised; {}",
                                                        plural(trace.failed_runs, "call"), consequence)});
}

void warn_if_runs_compiled(Warnings& warnings, const Trace& trace) {
  int64_t counted_ns = 0;
  for (const Compilation& compilation : trace.compilations) {
    if (compilation.run && !trace.runs[*compilation.run].warm_up) counted_ns = add(counted_ns, compilation.duration_ns);
  }
  if (counted_ns == 0) return;
  warnings.push_back(
      Warning{"runs-compiled", fmt::format("every run compiled the model, so their times include {} of start-up; "
                                           "call the model again on the same shapes",
                                           format_duration(static_cast<double>(counted_ns)))});
}

}  // namespace

Warnings warnings_of(const Trace& trace, const Breakdown& breakdown) {
  Warnings warnings;
  if (trace.measurement) warn_about_measurement(warnings, trace, *trace.measurement);
  if (trace.measurement && breakdown.runs > 0 && breakdown.rows.empty()) {
    warnings.push_back(
        Warning{"no-operators-ran",
                "the runs called no operator, probably because the runtime computed the whole model while loading it"});
  }
  if (trace.recording) warn_about_recording(warnings, trace, *trace.recording, breakdown);
  warn_if_cores_were_unequal(warnings, trace);
  warn_about_counters(warnings, trace, breakdown);
  warn_about_lost_events(warnings, trace);
  warn_of_failed_runs(warnings, trace);
  warn_if_runs_compiled(warnings, trace);
  // Older traces store a warning about unknown MACs, which doubts_about() now works out.
  std::erase_if(warnings, [](const Warning& warning) { return warning.id == "unknown-macs"; });
  append(warnings, doubts_about(trace, breakdown));
  return warnings;
}

}  // namespace opscope
