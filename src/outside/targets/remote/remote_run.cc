#include "outside/targets/remote/remote_run.h"

#include "outside/import/read_profile.h"
#include "outside/targets/finish_trace.h"
#include "outside/targets/measure_run.h"
#include "outside/targets/remote/send_model.h"

namespace opscope {
namespace {

constexpr const char* run_trace_name = "run.trace";

// A comparison without its traces, which come back as files.
struct SentComparison {
  MeasuredComparison measured;
  std::optional<Error> why_no_traces;

  void fields(auto& field) { field(1, measured), field(2, why_no_traces); }
};

// A run's whole result is its trace.
struct SentRun {
  void fields(auto& /*field*/) {}
};

Result<SentRun> run_for_host(const RunPlan& plan, const JobOutput& output) {
  TRY(measure_run(plan, Path(results_folder) / run_trace_name, output.progress));
  return SentRun();
}

Result<SentComparison> compare_for_host(const ComparisonPlan& plan, const JobOutput& output) {
  SentComparison sent{TRY(measure_comparison(plan, output.progress, results_folder))};
  if (!sent.measured.traces) sent.why_no_traces = sent.measured.traces.error();
  return sent;
}

Result<std::array<Trace, 2>> read_traces_of_sides(const Connection& connection) {
  Trace a = TRY(read_profile(connection.result_file(trace_names_of_sides[0])));
  Trace b = TRY(read_profile(connection.result_file(trace_names_of_sides[1])));
  return std::array{std::move(a), std::move(b)};
}

// The trace's file has the target's paths, but the user is shown those that were given.
void show_given_paths(const Connection& connection, Measurement& measurement) {
  for (std::string& message : measurement.warnings.messages) message = connection.as_given(std::move(message));
  for (Setting& setting : measurement.settings) setting.value = connection.as_given(std::move(setting.value));
}

}  // namespace

constexpr ServedJob served_run = {"run", run_decoded<RunPlan, run_for_host>};
constexpr ServedJob served_comparison = {"compare", run_decoded<ComparisonPlan, compare_for_host>};

Result<Trace> measure_run_on_target(const RunPlan& plan, const Path& destination, const Progress& progress) {
  if (plan.model.target.empty()) return measure_run(plan, destination, progress);
  if (!destination.empty()) TRY(create_beside(destination));  // Refuses a bad folder before anything is measured.
  Connection connection(plan.model.target, progress);
  RunPlan sent = plan;
  sent.model = TRY(send_model(connection, plan.model));
  TRY(connection.run<SentRun>(served_run.name, sent, OnInterrupt::await_partial_result));

  const Path received = connection.result_file(run_trace_name);
  Trace trace = TRY(read_profile(received));
  if (!trace.measurement) return fail(ErrorId::bad_profile, plan.model.target + ": its trace is not that of a run");
  show_given_paths(connection, *trace.measurement);
  trace.measurement->warnings.add(connection.warnings());
  if (destination.empty()) return trace;

  // This file only lends its name, and is removed if the copy fails.
  tracefile::TraceFile copy = TRY(create_beside(destination));
  std::error_code error;
  std::filesystem::copy_file(received, copy.path(), std::filesystem::copy_options::overwrite_existing, error);
  if (error)
    return fail(ErrorId::no_room, fmt::format("{}: {}", destination.native(), error.message()), "free some disk space");
  TRY(copy.keep_as(trace.measurement->interrupted ? spare_existing_file(destination, *trace.measurement)
                                                  : destination));
  return trace;
}

Result<MeasuredComparison> measure_comparison_on_target(const ComparisonPlan& plan, const Progress& progress) {
  if (plan.a.target.empty()) return measure_comparison(plan, progress);
  Connection connection(plan.a.target, progress);
  ComparisonPlan sent = plan;
  sent.a = TRY(send_model(connection, plan.a));
  sent.b = TRY(send_model(connection, plan.b));
  auto [measured, why_no_traces] =
      TRY(connection.run<SentComparison>(served_comparison.name, sent, OnInterrupt::await_partial_result));
  measured.traces = why_no_traces ? tl::unexpected(*why_no_traces) : read_traces_of_sides(connection);
  show_given_paths(connection, measured.a.measurement);
  show_given_paths(connection, measured.b.measurement);
  append(measured.warnings, connection.warnings());
  return std::move(measured);
}

}  // namespace opscope
