#include "outside/jobs/run/run.h"

#include "outside/jobs/destination.h"
#include "outside/targets/remote/remote_run.h"

namespace opscope {

Result<Trace> run_model(const RunPlan& plan, const Path& output, const Progress& progress) {
  const Path destination = output.empty() ? Path() : TRY(destination_of(output, files_of({plan.model})));
  return measure_run_on_target(plan, destination, progress);
}

}  // namespace opscope
