#include "outside/targets/finish_trace.h"

#include "outside/import/read_profile.h"
#include "outside/sampling/name_origins.h"
#include "outside/targets/gpu_metrics.h"

namespace opscope {
namespace {

void set_description(Trace& trace, Measurement measurement) { trace.measurement = std::move(measurement); }
void set_description(Trace& trace, Recording recording) { trace.recording = std::move(recording); }

}  // namespace

uint64_t within_free_space(const Path& destination, uint64_t bytes) {
  std::error_code ignored;
  const uint64_t free_bytes =
      std::filesystem::space(std::filesystem::absolute(destination).parent_path(), ignored).available;
  // Some network and FUSE file systems report no free space, and accept writes all the same.
  return free_bytes == 0 ? bytes : std::min(bytes, free_bytes / 2);
}

Result<tracefile::TraceFile> create_beside(const Path& destination, uint64_t capacity) {
  return tracefile::TraceFile::create(destination.parent_path(), destination.filename().native().substr(0, 200),
                                      within_free_space(destination, capacity));
}

Result<FinishedTrace> finish_trace(tracefile::TraceFile& file, TraceEnding ending) {
  // The description is written before the trace is read, so the file is usable even if reading runs out of memory.
  std::visit([&](const auto& description) { file.append(description); }, ending.description);
  Result<> written = file.finish();
  if (ending.on_closed) ending.on_closed();

  // A recorded program may have removed or renamed the file, so it is read through its descriptor.
  Trace trace = TRY(read_profile(file.open_path()));
  FoundLayers found = ending.find_layers(trace);
  trace.model = std::move(found.model);
  Warnings& warnings = found.warnings;
  trace.gpu_metrics = evaluate_metrics(trace, ending.gpu, warnings);

  // To store the new warnings, append the description again. A reader keeps only the last one.
  std::visit(
      [&](auto& description) {
        description.warnings.add(warnings);
        file.append(description);
        set_description(trace, std::move(description));
      },
      ending.description);
  for (const AllocationOrigin& origin : name_origins(trace.origins)) file.append(origin);
  if (trace.model) file.append(*trace.model);
  if (trace.gpu_metrics) file.append(StoredValues{*trace.gpu_metrics});
  if (written && trace.source.complete) written = file.finish();
  return FinishedTrace{std::move(trace), written ? std::nullopt : std::optional(written.error())};
}

}  // namespace opscope
