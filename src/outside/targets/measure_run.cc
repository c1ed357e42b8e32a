#include "outside/targets/measure_run.h"

#include "common/base/wire.h"
#include "outside/import/read_profile.h"
#include "outside/layers/find_layers.h"
#include "outside/machine/machine.h"
#include "outside/measure/example_cycle.h"
#include "outside/measure/installation.h"
#include "outside/measure/interrupt.h"
#include "outside/targets/finish_trace.h"
#include "outside/targets/gpu_metrics.h"
#include "outside/targets/peaks.h"
#include "outside/targets/runtime_profile.h"
#include "outside/targets/stale_peaks.h"

namespace opscope {
namespace {

WorkerSpec unoptimized_worker(const PreparedModel& model) {
  WorkerSpec spec = model.worker;
  spec.counters.clear();
  spec.load.settings = model.runtime->layers.unoptimized_settings(std::move(spec.load.settings));
  return spec;
}

// One profiled run with the runtime's graph optimizations off, in which each source layer runs by itself.
Result<Trace> run_unoptimized(const PreparedModel& model, Profiler profiler, const Path& scratch) {
  WorkerSpec spec = unoptimized_worker(model);
  // It is matched with the first profiled run, so it takes the same example.
  const std::vector<Slice> once = {
      {.mode = RunMode::profiled, .example = ExampleCycle(spec.load.example_set).largest()}};
  if (profiler == Profiler::runtime) {
    Worker worker = TRY(start_with_runtime_profiler(spec, scratch));
    const auto runs = TRY(worker.run(once));
    return collect_runtime_profile(*model.runtime, worker, runs);
  }
  const auto file = TRY(create_beside(scratch / "unoptimized"));
  spec.trace = file.path();
  Worker worker = TRY(Worker::start(spec));
  TRY(worker.run(once));
  TRY(worker.finish());
  return read_profile(file.path());
}

// The number of threads does not change which layers run, or their shapes.
std::string key_of_unoptimized_run(const PreparedModel& model, Profiler profiler) {
  LoadRequest load = unoptimized_worker(model).load;
  load.threads = 1;
  return fmt::format("{} {}", static_cast<int>(profiler), wire::encode(load));
}

// Returns whether the peaks came from the cache.
bool add_machine(Capture& capture, const PreparedModel& model, const Progress& progress) {
  const std::vector<int>& cores = model.worker.cores;
  if (capture.was_stuck && !capture.measurement.overhead) {  // Nothing was measured, so peaks are not worth a wait.
    capture.file.append(describe_machine(cores));
    return false;
  }
  auto measured = model.has_known_peaks ? machine_with_peaks(PeakSource::cache_if_any, progress, cores)
                                        : MeasuredMachine{describe_machine(cores)};
  if (!measured) measured = MeasuredMachine{describe_machine(cores), {Warning{"no-peaks", measured.error().message}}};
  measured->machine.throttling = capture.throttling;
  measured->machine.conditions = std::move(capture.conditions);
  capture.file.append(measured->machine);
  capture.measurement.warnings.add(measured->warnings);
  return measured->has_cached_peaks;
}

// Only a finished trace has the operators' costs, so this comes last. A reader keeps the last record of each type.
Result<> check_cached_peaks(Trace& trace, tracefile::TraceFile& file, const Progress& progress) {
  if (!trace.machine || !trace.source.complete || interrupt_count() > 0) return {};
  const auto measure = [&] {
    progress("measuring the machine's peaks again", std::nullopt);
    return measure_peaks(*trace.machine);
  };
  if (!renew_exceeded_peaks(trace, PeakCache::of(*trace.machine), measure)) return {};
  file.append(*trace.machine);
  file.append(*trace.measurement);
  return file.finish();
}

}  // namespace

Path spare_existing_file(Path destination, Measurement& measurement) {
  if (!std::filesystem::exists(destination)) return destination;
  while (std::filesystem::exists(destination)) destination += ".interrupted";
  measurement.warnings.add(Warning{"trace-renamed", fmt::format("the existing file was kept, and this trace is {}",
                                                                destination.filename().native())});
  return destination;
}

Result<Trace> finish_capture(const PreparedModel& model, Capture& capture, const GpuOptions& gpu, const Path& scratch,
                             UnoptimizedRuns& earlier) {
  const Profiler profiler = capture.measurement.profiler;
  const bool needs_run = model.runtime->layers.unoptimized_settings != nullptr && !capture.was_stuck;
  auto& unoptimized = earlier[needs_run ? key_of_unoptimized_run(model, profiler) : ""];
  if (needs_run && !unoptimized) unoptimized = run_unoptimized(model, profiler, scratch);
  const auto layers_of = [&](const Trace& trace) {
    if (capture.was_stuck && trace.lanes.empty()) return FoundLayers();
    return find_layers(*model.runtime, {model.source, trace, unoptimized});
  };
  FinishedTrace finished = TRY(finish_trace(capture.file, {capture.measurement, gpu, layers_of}));
  if (finished.write_error) return tl::unexpected(*finished.write_error);
  return std::move(finished.trace);
}

Result<Trace> measure_run(const RunPlan& plan, const Path& destination, const Progress& progress) {
  PreparedModel model = TRY(prepare_model(plan.model));
  catch_interrupts();  // Until here an interrupt may just end the process, as there is nothing to report or clean up.
  TRY(check_metrics(plan.gpu));
  Warnings device_warnings;
  model.worker.counters = plan.counters;
  model.worker.probe_environment =
      device_environment(TRY(installed_file("libopscope.so.1")), plan.gpu, device_warnings);

  const ScratchFolder scratch = TRY(ScratchFolder::create());
  Path trace_path = destination.empty() ? scratch.path() / "run" : destination;
  Capture captured = TRY(capture(model, plan, trace_path, scratch.path(), progress));
  // Measuring the peaks heats the processor, so it comes after the model's runs.
  const bool has_cached_peaks = add_machine(captured, model, progress);
  captured.measurement.warnings.add(device_warnings);
  if (captured.measurement.interrupted) trace_path = spare_existing_file(trace_path, captured.measurement);

  progress("finding layers", std::nullopt);
  UnoptimizedRuns unoptimized;
  Trace trace = TRY(finish_capture(model, captured, plan.gpu, scratch.path(), unoptimized));
  if (has_cached_peaks) TRY(check_cached_peaks(trace, captured.file, progress));
  if (!destination.empty()) TRY(captured.file.keep_as(trace_path));
  return trace;
}

}  // namespace opscope
