#include "outside/jobs/run.h"

#include "outside/formats/formats.h"
#include "outside/jobs/capture.h"
#include "outside/jobs/layers.h"
#include "outside/jobs/peaks.h"
#include "outside/machine/machine.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

// Where the trace will be renamed to: through any link, and never over what is not ours to replace.
Result<Path> destination_of(const RunOptions& options, const LoadRequest& load) {
  std::error_code error;
  Path path = fs::weakly_canonical(fs::absolute(options.output, error), error);
  if (error)
    return fail(fmt::format("-o {}: {}", options.output.native(), error.message()), "give the path of a file to write");
  if (!path.has_filename() || (fs::exists(path, error) && !fs::is_regular_file(path, error))) {
    return fail(fmt::format("-o {}: it is not a regular file", options.output.native()),
                "give the path of a file to write");
  }
  std::vector<Path> read = {load.model};
  for (const Setting& input : load.inputs) read.emplace_back(input.value);
  for (const Path& other : read) {
    if (fs::equivalent(path, other, error)) {
      return fail(fmt::format("-o {}: that would replace a file that this run reads", options.output.native()),
                  "give the trace a name of its own");
    }
  }
  return path;
}

}  // namespace

Result<Trace> run_model(Plan plan, const RunOptions& options, const Progress& progress) {
  plan.worker.counters = options.counters;
  const ScratchFolder scratch = TRY(ScratchFolder::create());
  const bool keep = !options.output.empty();
  Path destination = keep ? TRY(destination_of(options, plan.worker.load)) : scratch.path() / "run";
  const auto make_trace = [&] {
    return tracefile::TraceFile::create(destination.parent_path(), destination.filename().native().substr(0, 200));
  };

  auto [file, measurement] = TRY(capture(plan, options.budget, make_trace, scratch.path(), progress));
  // Afterwards, so that the model does not run on a processor that the peaks have heated.
  auto machine = machine_with_peaks(PeakSource::cache_if_any, progress);
  if (!machine) machine = MeasuredMachine{describe_machine(), {machine.error().message}};
  file.append(machine->machine);
  measurement.warnings.insert(measurement.warnings.end(), machine->warnings.begin(), machine->warnings.end());
  progress("finding layers", std::nullopt);
  TRY(file.finish());
  Trace trace = TRY(read_profile(file.path()));
  trace.load_ns = measurement.load_ns;
  trace.measurement = measurement;

  auto [model, warnings] = find_layers(plan, trace, scratch.path());
  if (keep && measurement.interrupted && fs::exists(destination)) {
    while (fs::exists(destination)) destination += ".interrupted";
    warnings.push_back(
        fmt::format("the existing file was kept, and this trace is {}", destination.filename().native()));
  }
  measurement.warnings.insert(measurement.warnings.end(), warnings.begin(), warnings.end());
  if (keep) {
    file.append(measurement);
    if (model) file.append(*model);
    TRY(file.finish());
    TRY(file.keep_as(destination));
  }
  trace.measurement = std::move(measurement);
  trace.model = std::move(model);
  return trace;
}

}  // namespace opscope
