// Gathers the runs that made exactly the same calls, so that each such set is studied only once.
#pragma once

#include <span>

#include "outside/analysis/workloads/run_spans.h"

namespace opscope {

// Runs of one model that called the same sites with the same shapes, or that `run` made on one example.
struct RunVariant {
  std::vector<uint32_t> runs;     // indices into Trace::runs
  size_t shown_run = 0;           // the one that stands for them all
  std::vector<RunStretch> spans;  // of that run; they are left out if the model has only one variant
  bool is_only_warm_up = true;

  // WorkMeter sets these two. They stay 0 if no call has shapes.
  double work = 0;
  double calls = 0;
  std::optional<int64_t> size;  // InputFinder sets it
};

// The level whose spans show a run's work: operators, or kernels if the trace has no operators.
Level level_of_calls(const Trace& trace);

// The variants of each model, by its site, with those that have the most runs first. Runs with a phase are left out.
// `examples` is empty, or gives for each run the example that it ran on.
std::map<uint32_t, std::vector<RunVariant>> variants_by_model(const Trace& trace, std::span<const uint32_t> examples);

}  // namespace opscope
