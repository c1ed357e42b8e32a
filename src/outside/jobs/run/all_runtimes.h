// `run --runtime all`: measures one model on every runtime that takes it.
#pragma once

#include <functional>

#include "outside/jobs/run/ranking.h"
#include "outside/measure/progress.h"

namespace opscope {

inline constexpr std::string_view all_runtimes = "all";

// A plan for each runtime that takes the model. A setting whose key starts with "RUNTIME:" goes only to that runtime.
Result<std::vector<RunPlan>> plans_for_all_runtimes(const RunPlan& plan);

// Where a runtime keeps its trace: "out.trace" becomes "out-RUNTIME.trace".
Path trace_path_of(const Path& output, const RunPlan& plan);

// Profiles each plan by itself, and then compares each two in fresh pairs, for at most `budget` each. A runtime that
// fails is left out, and it is an error only if all fail.
Result<Ranking> rank_runtimes(std::span<const RunPlan> plans, const Budget& budget, const Path& output,
                              const std::function<Profile(Trace&)>& summarise, const Progress& progress);

}  // namespace opscope
