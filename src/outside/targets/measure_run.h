// Measures one model on this machine, in one self-contained step that takes a plan and returns a finished trace.
// Everything that needs the machine happens here, so later steps depend only on the trace.
#pragma once

#include <map>

#include "outside/measure/progress.h"
#include "outside/targets/capture.h"
#include "outside/targets/plan.h"

namespace opscope {

// The trace is kept at `destination`, unless that is empty. An interrupted run never replaces an existing file: its
// trace gets ".interrupted" added to the name.
Result<Trace> measure_run(const RunPlan& plan, const Path& destination, const Progress& progress);

// The path for the trace of an interrupted run. If that is not `destination`, the measurement gets a warning.
Path spare_existing_file(Path destination, Measurement& measurement);

// The unoptimized runs so far, by what was loaded. Two sides that run one model may share one.
using UnoptimizedRuns = std::map<std::string, std::optional<Result<Trace>>>;

// Finds a capture's layers and finishes its trace. `measure_run` ends with this, and comparisons call it for each side.
Result<Trace> finish_capture(const PreparedModel& model, Capture& capture, const GpuOptions& gpu, const Path& scratch,
                             UnoptimizedRuns& earlier);

}  // namespace opscope
