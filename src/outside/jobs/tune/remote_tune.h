// `tune` on the target that the model's options name.
#pragma once

#include "outside/jobs/tune/tune.h"
#include "outside/targets/remote/server.h"

namespace opscope {

// Without a target, it tunes on this machine.
Result<Tuning> tune_on_target(const ModelOptions& model, const TuneOptions& options, const Progress& progress);

extern const ServedJob served_tuning;  // Its half on the target.

}  // namespace opscope
