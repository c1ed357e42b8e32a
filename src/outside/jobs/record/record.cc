#include "outside/jobs/record/record.h"

#include <algorithm>
#include <iterator>

#include "common/base/counter_names.h"
#include "common/base/variables.h"
#include "common/tracefile/recorder.h"
#include "outside/collect/shared_files.h"
#include "outside/import/base/opscope_trace.h"
#include "outside/jobs/destination.h"
#include "outside/jobs/record/live_recording.h"
#include "outside/jobs/record/resident_meter.h"
#include "outside/jobs/record/unrecorded.h"
#include "outside/machine/conditions/meter.h"
#include "outside/machine/conditions/working_core.h"
#include "outside/machine/cpu_quota.h"
#include "outside/machine/machine.h"
#include "outside/measure/installation.h"
#include "outside/measure/launch.h"
#include "outside/measure/program.h"
#include "outside/measure/pythons.h"
#include "outside/measure/unfinished_run.h"
#include "outside/runtimes/runtime.h"
#include "outside/targets/gpu_metrics.h"

namespace opscope {
namespace {

constexpr int exit_not_started = 127;
constexpr uint64_t largest_backlog = 256 << 20;  // of a flight recorder

// Makes the agent the collector of Intel's ITT API. A process has only one, so one that the user has set is kept.
std::vector<Setting> itt_environment(const Path& agent, Warnings& warnings) {
  const std::string collector = environment_variable(itt_collector_variable);
  if (collector.empty()) return {{itt_collector_variable, agent}, {itt_level_variable, "1"}};
  if (collector == agent) return {};
  std::vector<std::string_view> titles;
  for (const Runtime& runtime : known_runtimes()) {
    if (runtime.probe && runtime.probe->uses_itt) titles.push_back(runtime.title);
  }
  warnings.push_back(
      Warning{"other-profiler", fmt::format("the events of {} go to the collector that {} names, not to opscope",
                                            fmt::join(titles, " and "), itt_collector_variable)});
  return {};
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
    const auto variables = TRY(runtime.probe->environment({options.modules}, warnings));
    environment.insert(environment.end(), variables.begin(), variables.end());
  }
  std::ranges::move(itt_environment(agent, warnings), std::back_inserter(environment));
  std::ranges::move(device_environment(agent, options.gpu, warnings), std::back_inserter(environment));
  return environment;
}

// Python handles Ctrl-C only after a call into a runtime has returned, so an endless run keeps its program alive.
// opscope never ends a program, but it tells the user where this one is.
std::optional<Warning> warning_if_stuck(const Path& file, int64_t interrupted_ns) {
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
                             file.filename().native())};
}

}  // namespace

Result<Recorded> record_program(const RecordOptions& options, const std::function<void(Result<Trace>)>& recorded,
                                const std::function<void(const Warning&)>& warn_at_once) {
  const Path destination = TRY(destination_of(options.output, options.command));
  TRY(check_metrics(options.gpu));
  const Path library = TRY(installed_file("libopscope.so.1").and_then(preloadable));
  Spool spool = TRY(Spool::create(spool_size(options, destination, largest_backlog)));
  Warnings warnings;
  const auto environment = TRY(environment_for(options, spool.path_for_programs(), library, warnings));
  Recording recording{options.command, options.delay_ns};
  recording.warnings.add(warnings);
  Machine machine = describe_machine();
  spool.file().set_enabled(options.delay_ns == 0);
  const auto live = TRY(LiveRecording::create(std::move(spool), options, destination, recording, machine));

  const int64_t begin_ns = now_ns() + options.delay_ns;
  CodeSampler* sampler = options.samples_code ? &live->sample_code(std::nullopt, begin_ns) : nullptr;
  std::optional<Program> program;
  const Result<> started = live->start([&] {
    return Program::start(options.command, environment).map([&](Program one) { program.emplace(std::move(one)); });
  });
  if (!started) return Recorded{exit_not_started, started.error()};
  if (sampler != nullptr) sampler->watch(program->id());
  UnrecordedProcesses unrecorded(program->id(), live->spool().file().descriptor(), false);
  if (!program->wait_until(begin_ns)) live->spool().file().set_enabled(true);
  const ThrottlingMeter throttling_meter;
  const auto warn_if_stuck = [&](int64_t interrupted_ns) {
    if (const auto warning = warning_if_stuck(destination, interrupted_ns)) warn_at_once(*warning);
  };
  const int64_t end_ns = options.duration_ns ? begin_ns + *options.duration_ns : INT64_MAX;
  ConditionsMeter conditions_meter(
      [&] { return recording.exit_status ? std::nullopt : busiest_core_of(program->id()); });
  ResidentMeter resident_meter;
  do {
    conditions_meter.sample_if_due();
    unrecorded.look_if_due();
    resident_meter.sample_if_due(unrecorded.running());
    recording.exit_status = program->wait_until(
        std::min({conditions_meter.due_ns(), unrecorded.due_ns(), resident_meter.due_ns(), end_ns}), warn_if_stuck);
  } while (!recording.exit_status && now_ns() < end_ns);
  machine.conditions = std::move(conditions_meter).finish();
  machine.throttling = throttling_meter.read();
  recording.resident = resident_meter.largest();

  const auto release_signals = [&] {
    if (recording.exit_status) program->release_signals();
  };
  try {
    recorded(live->finish(recording, machine, unrecorded, release_signals));
  } catch (const std::bad_alloc&) {
    recorded(fail(ErrorId::out_of_memory, "the trace is whole, but there is too little memory to summarise it",
                  "report on a larger machine"));
  }
  return Recorded{*program->wait_until(INT64_MAX)};
}

}  // namespace opscope
