// The one way to finish a trace, for `run`, `record` and `compare`. A finished trace holds all that any report needs.
#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "common/tracefile/trace_file.h"
#include "outside/measure/devices.h"
#include "outside/runtimes/layer_matching.h"

namespace opscope {

// Lowers the size of a file to half of the free space, so that not even an endless run fills the disk.
uint64_t within_free_space(const Path& destination, uint64_t bytes);

// Creates a trace file in the same folder as `destination`, so that a rename can later move it there.
Result<tracefile::TraceFile> create_beside(const Path& destination, uint64_t capacity = tracefile::default_capacity);

struct TraceEnding {
  std::variant<Measurement, Recording> description;  // says what ran
  GpuOptions gpu;
  std::function<FoundLayers(const Trace&)> find_layers;
  std::function<void()> on_closed;  // optional; called once the file is closed, before the slower work of reading it
};

struct FinishedTrace {
  Trace trace;                       // what `report` will read from the file
  std::optional<Error> write_error;  // set if the end of the trace could not be written, as on a full disk
};

// Stops all recording into the file, reads it once, and appends its layers, GPU metrics and the names of its origins.
Result<FinishedTrace> finish_trace(tracefile::TraceFile& file, TraceEnding ending);

}  // namespace opscope
