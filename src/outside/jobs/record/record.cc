#include "outside/jobs/record/record.h"

#include <algorithm>
#include <iterator>

#include "common/base/counter_names.h"
#include "common/base/variables.h"
#include "common/graph/phases.h"
#include "common/tracefile/recorder.h"
#include "outside/analysis/sections/clusters.h"
#include "outside/analysis/workloads/sort_runs.h"
#include "outside/import/base/opscope_trace.h"
#include "outside/jobs/destination.h"
#include "outside/layers/find_layers.h"
#include "outside/machine/conditions/meter.h"
#include "outside/machine/conditions/working_core.h"
#include "outside/machine/cpu_quota.h"
#include "outside/machine/machine.h"
#include "outside/machine/peak_cache.h"
#include "outside/machine/topology.h"
#include "outside/measure/installation.h"
#include "outside/measure/launch.h"
#include "outside/measure/program.h"
#include "outside/measure/pythons.h"
#include "outside/measure/unfinished_run.h"
#include "outside/runtimes/runtime.h"
#include "outside/targets/finish_trace.h"
#include "outside/targets/gpu_metrics.h"
#include "outside/targets/peaks.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr int exit_not_started = 127;

// LD_PRELOAD cannot quote a space or a colon, so a library with one in its path is preloaded through a link.
Result<Path> preloadable(const Path& library, std::optional<ScratchFolder>& scratch) {
  if (library.native().find_first_of(" :") == std::string::npos) return library;
  Path link = scratch.emplace(TRY(ScratchFolder::create())).path() / library.filename();
  std::error_code error;
  fs::create_symlink(library, link, error);
  if (!error && link.native().find_first_of(" :") == std::string::npos) return link;
  return fail(ErrorId::installation,
              fmt::format("{} cannot be preloaded, because its path has a space or a colon", library.native()),
              "move opscope, or set TMPDIR to a folder whose path has neither");
}

Result<std::vector<Setting>> environment_for(const RecordOptions& options, const Path& trace, const Path& agent,
                                             Warnings& warnings) {
  std::vector<Setting> environment = {
      {recorder::trace_variable, trace},
      {counters_variable, ""},
      {python_variable, ""},
      append_to_variable("LD_PRELOAD", agent),
      // Without this, a program built with AddressSanitizer refuses to start when another library is preloaded.
      append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0"),
  };
  for (const Runtime& runtime : known_runtimes()) {
    if (!runtime.probe || runtime.probe->environment == nullptr) continue;
    const auto variables = TRY(runtime.probe->environment({agent, options.modules}, warnings));
    environment.insert(environment.end(), variables.begin(), variables.end());
  }
  std::ranges::move(device_environment(agent, options.gpu, warnings), std::back_inserter(environment));
  return environment;
}

// Python handles Ctrl-C only after a call into a runtime has returned, so an endless run keeps its program alive.
// opscope never ends a program, but it tells the user where this one is.
std::optional<Warning> warning_if_stuck(const tracefile::TraceFile& file, int64_t interrupted_ns) {
  const auto trace = read_open_spans(file, interrupted_ns);
  if (!trace) return std::nullopt;
  std::vector<UnfinishedRun::Operator> operators;
  for (const std::string& name : trace->source.running_operators) operators.push_back({name});
  if (operators.empty() && !ended_in_bare_run(*trace)) return std::nullopt;
  const std::string where =
      operators.empty()
          ? fmt::format("a run of \"{}\", and opscope cannot tell in which operator", trace->source.running)
          : describe(operators);
  return Warning{"unfinished-run",
                 fmt::format("the program is still in {}; Ctrl-\\ or SIGKILL ends it, and its trace stays in {}", where,
                             file.path().filename().native())};
}

// Moves the trace to `destination` and then starts the program, so that the trace can be read while it grows. If the
// program cannot start, the file that was there before is put back.
Result<Program> start_in_place(const RecordOptions& options, tracefile::TraceFile& file, const Path& destination,
                               const std::vector<Setting>& environment) {
  const Path aside = file.path().native() + ".old";
  std::error_code not_moved;
  fs::rename(destination, aside, not_moved);  // This fails when there is no earlier file.
  auto program = file.keep_as(destination).and_then([&] { return Program::start(options.command, environment); });
  std::error_code ignored;
  if (!program) fs::remove(file.path(), ignored);
  if (!program && !not_moved) fs::rename(aside, destination, ignored);
  if (program) fs::remove(aside, ignored);
  return program;
}

// The cores whose peaks apply to a recorded program. Empty if that is unknown. Only the core of the thread that began a
// run is recorded, and more threads than its cluster has cores were probably on others too.
std::vector<int> cores_that_ran(const Trace& trace) {
  const Machine& machine = *trace.machine;
  if (clusters_among(machine.clusters, machine.used_cores).size() < 2) return machine.used_cores;
  const std::optional<Cluster> cluster = main_cluster(runs_by_cluster(trace));
  if (!cluster || trace.lanes.size() > cluster->cores.size()) return {};
  return cores_in_both(cluster->cores, machine.used_cores);
}

// Decoding is compared with the memory's bandwidth. Measuring that would disturb a program that is still running.
void add_peaks_for_decoding(Trace& trace, tracefile::TraceFile& file) {
  if (!trace.machine || trace.uses_accelerator()) return;
  sort_into_workloads(trace);  // This finds the steps, and the summary uses the result too.
  if (std::ranges::count(trace.steps, phases::decode, &Step::phase) == 0) return;
  const std::vector<int> cores = cores_that_ran(trace);
  if (cores.empty() || (!trace.recording->exit_status && !PeakCache::of(describe_machine(cores)).read())) return;
  const auto measured = machine_with_peaks(PeakSource::cache_if_any, [](auto&&...) {}, cores);
  if (!measured) return;
  trace.machine->peaks = measured->machine.peaks;
  trace.recording->warnings.add(measured->warnings);
  file.append(*trace.machine);
  file.append(*trace.recording);
  if (const auto written = file.finish(); !written)
    trace.recording->warnings.add(Warning{"trace-not-kept", written.error().message});
}

// The summary is shown even when the file could not be kept, with a warning that says so.
Result<Trace> finish_recording(tracefile::TraceFile& file, TraceEnding ending) {
  FinishedTrace finished = TRY(finish_trace(file, std::move(ending)));
  if (!finished.write_error && finished.trace.source.complete) add_peaks_for_decoding(finished.trace, file);
  StoredWarnings& warnings = finished.trace.recording->warnings;
  if (finished.write_error) warnings.add(Warning{"trace-not-kept", finished.write_error->message});
  if (std::error_code ignored; !fs::equivalent(file.path(), file.open_path(), ignored))
    warnings.add(Warning{"trace-not-kept",
                         fmt::format("{} was removed or replaced while the program ran", file.path().native())});
  return std::move(finished.trace);
}

}  // namespace

Result<Recorded> record_program(const RecordOptions& options, const std::function<void(Result<Trace>)>& recorded,
                                const std::function<void(const Warning&)>& warn_at_once) {
  const Path destination = TRY(destination_of(options.output, options.command));
  TRY(check_metrics(options.gpu));
  std::optional<ScratchFolder> scratch;
  const Path installed = TRY(installed_file("libopscope.so.1"));
  const Path library = TRY(preloadable(installed, scratch));
  Warnings warnings;
  const auto environment = TRY(environment_for(options, destination, library, warnings));
  Recording recording{options.command, options.delay_ns};
  recording.warnings.add(warnings);

  auto file = TRY(create_beside(destination, options.max_bytes));
  file.let_probes_mark_runs();
  file.set_enabled(options.delay_ns == 0);
  file.append(recording);
  Machine machine = describe_machine();
  file.append(machine);
  TRY(file.flush());

  const int64_t begin_ns = now_ns() + options.delay_ns;
  auto program = start_in_place(options, file, destination, environment);
  if (!program) return Recorded{exit_not_started, program.error()};
  if (!program->wait_until(begin_ns)) file.set_enabled(true);
  const ThrottlingMeter throttling_meter;
  const auto warn_if_stuck = [&](int64_t interrupted_ns) {
    if (const auto warning = warning_if_stuck(file, interrupted_ns)) warn_at_once(*warning);
  };
  const int64_t end_ns = options.duration_ns ? begin_ns + *options.duration_ns : INT64_MAX;
  ConditionsMeter conditions_meter(
      [&] { return recording.exit_status ? std::nullopt : busiest_core_of(program->id()); });
  do {
    conditions_meter.sample_if_due();
    recording.exit_status = program->wait_until(std::min(conditions_meter.due_ns(), end_ns), warn_if_stuck);
  } while (!recording.exit_status && now_ns() < end_ns);
  machine.conditions = std::move(conditions_meter).finish();
  machine.throttling = throttling_meter.read();
  if (machine.throttling || machine.conditions) file.append(machine);

  const auto release_signals = [&] {
    if (recording.exit_status) program->release_signals();
  };
  try {
    recorded(finish_recording(file, {recording, options.gpu, find_recorded_layers, release_signals}));
  } catch (const std::bad_alloc&) {
    recorded(fail(ErrorId::out_of_memory, "the trace is whole, but there is too little memory to summarise it",
                  "report on a larger machine"));
  }
  return Recorded{*program->wait_until(INT64_MAX)};
}

}  // namespace opscope
