// Runs a prepared model in workers, with and without profiling.
#pragma once

#include <array>

#include "common/tracefile/trace_file.h"
#include "outside/analysis/latency.h"
#include "outside/measure/budget.h"
#include "outside/measure/progress.h"
#include "outside/targets/plan.h"
#include "outside/targets/prepared_model.h"

namespace opscope {

// The spans and the runs of a model whose workers have all ended.
struct Capture {
  tracefile::TraceFile file;
  Measurement measurement;
  std::optional<Throttling> throttling;  // during the measured runs
  std::optional<Conditions> conditions;  // likewise
  // An interrupt cut off a run that took far longer than any that ended. Another run might not end either.
  bool was_stuck = false;
};

// The trace is created in the folder of `trace_path`. After an interrupt, the capture holds the runs that had ended.
// If none had, the call fails, unless the interrupt cut off a long run: the capture then says where that run was.
Result<Capture> capture(const PreparedModel& model, const RunPlan& plan, const Path& trace_path, const Path& scratch,
                        const Progress& progress);

// Alternates profiled runs of two models, so that changes in the machine's speed affect both alike. Each trace is made
// in its side's scratch folder. Both models must have run without a probe before, and `latencies` are from those runs.
Result<std::array<Capture, 2>> capture_side_by_side(std::array<const PreparedModel*, 2> models,
                                                    const std::array<Latency, 2>& latencies, const Budget& budget,
                                                    const std::array<Path, 2>& scratch, const Progress& progress);

}  // namespace opscope
