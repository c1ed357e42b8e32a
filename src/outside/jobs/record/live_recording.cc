#include "outside/jobs/record/live_recording.h"

#include "common/graph/phases.h"
#include "outside/analysis/sections/clusters.h"
#include "outside/analysis/workloads/sort_runs.h"
#include "outside/collect/flight_recorder.h"
#include "outside/collect/mirror.h"
#include "outside/layers/find_layers.h"
#include "outside/machine/machine.h"
#include "outside/machine/peak_cache.h"
#include "outside/machine/topology.h"
#include "outside/targets/peaks.h"

namespace opscope {
namespace {

uint64_t max_bytes_of(const RecordOptions& options, const Path& destination) {
  const uint64_t usual = options.last_ns ? default_flight_bytes : tracefile::default_capacity;
  return within_free_space(destination, options.max_bytes.value_or(usual));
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
void add_peaks_for_decoding(Trace& trace, Sink& sink) {
  if (!trace.machine || trace.uses_accelerator()) return;
  sort_into_workloads(trace);  // This finds the steps, and the summary uses the result too.
  if (std::ranges::count(trace.steps, phases::decode, &Step::phase) == 0) return;
  const std::vector<int> cores = cores_that_ran(trace);
  if (cores.empty() || (!trace.recording->exit_status && !PeakCache::of(describe_machine(cores)).read())) return;
  const auto measured = machine_with_peaks(PeakSource::cache_if_any, [](auto&&...) {}, cores);
  if (!measured) return;
  trace.machine->peaks = measured->machine.peaks;
  trace.recording->warnings.add(measured->warnings);
  if (const auto written = sink.amend(*trace.machine, *trace.recording); !written)
    trace.recording->warnings.add(Warning{"trace-not-kept", written.error().message});
}

}  // namespace

SpoolSize spool_size(const RecordOptions& options, const Path& destination, uint64_t largest_backlog) {
  // Idle threads keep their chunks, so a ring needs a wide file to find a long free stretch between them.
  if (options.last_ns) return {.capacity = uint64_t{1} << 40, .backlog = largest_backlog, .is_ring = true};
  const uint64_t capacity = max_bytes_of(options, destination);
  return {.capacity = capacity, .backlog = options.process ? largest_backlog : capacity};
}

Result<std::unique_ptr<LiveRecording>> LiveRecording::create(Spool spool, const RecordOptions& options,
                                                             const Path& destination, const Recording& recording,
                                                             const Machine& machine) {
  spool.header().logs_allocations = options.logs_allocations ? 1 : 0;
  spool.file().append(recording);
  spool.file().append(machine);
  TRY(spool.file().flush());
  const uint32_t version = options.last_ns ? tracefile::flight_version : tracefile::format_version;
  LiveFile file = TRY(LiveFile::create(destination, spool.path_for_readers(), version));
  std::unique_ptr<Sink> sink;
  if (options.last_ns) {
    const uint64_t max_bytes = std::max(max_bytes_of(options, destination), least_flight_bytes);
    spool.header().largest_chunk = FlightRecorder::largest_chunk_for(max_bytes);
    sink = std::make_unique<FlightRecorder>(std::move(file), max_bytes, *options.last_ns);
  } else {
    sink = std::make_unique<Mirror>(std::move(file));
  }
  return std::make_unique<LiveRecording>(std::move(spool), std::move(sink), options);
}

Result<> LiveRecording::start(const std::function<Result<>()>& begin) {
  // The collector starts before the earlier trace is removed, which takes seconds if that is large.
  return sink_->file().move_into_place([&] { return begin().map([&] { collector_.start(); }); });
}

// The summary is shown even when the file could not be kept, with a warning that says so.
Result<Trace> LiveRecording::finish(Recording recording, const Machine& machine, const UnrecordedProcesses& unrecorded,
                                    const std::function<void()>& on_closed) {
  if (sampler_) sampler_->stop();
  collector_.finish();
  if (sampler_) {
    const SampledCode code = std::move(*sampler_).finish();
    sink_->file().trace_file().append(code.samples);
    recording.warnings.add(code.warnings);
  }
  recording.warnings.add(unrecorded.warnings(tracefile::observe(spool_.header().last_site) == 0));
  recording.warnings.add(sink_->file().warnings());
  FinishedTrace finished = TRY(sink_->finish(machine, {std::move(recording), gpu_, find_recorded_layers, on_closed}));
  if (!finished.write_error && finished.trace.source.complete) add_peaks_for_decoding(finished.trace, *sink_);
  StoredWarnings& warnings = finished.trace.recording->warnings;
  if (finished.write_error) warnings.add(Warning{"trace-not-kept", finished.write_error->message});
  const tracefile::TraceFile& file = sink_->file().trace_file();
  if (std::error_code ignored; !std::filesystem::equivalent(file.path(), file.open_path(), ignored))
    warnings.add(Warning{"trace-not-kept",
                         fmt::format("{} was removed or replaced while the program ran", file.path().native())});
  return std::move(finished.trace);
}

}  // namespace opscope
