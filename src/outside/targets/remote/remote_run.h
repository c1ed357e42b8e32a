// `measure_run` and `measure_comparison` on the target that their plan names.
#pragma once

#include "outside/targets/measure_comparison.h"
#include "outside/targets/remote/server.h"

namespace opscope {

// Without a target, these measure on this machine.
Result<Trace> measure_run_on_target(const RunPlan& plan, const Path& destination, const Progress& progress);
Result<MeasuredComparison> measure_comparison_on_target(const ComparisonPlan& plan, const Progress& progress);

// Their halves on the target.
extern const ServedJob served_run;
extern const ServedJob served_comparison;

}  // namespace opscope
