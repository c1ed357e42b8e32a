// Chooses what counts as a run in a profile by JAX or TensorFlow.
#pragma once

#include "outside/import/xla/executions.h"

namespace opscope::xla {

struct FoundRun {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  const Event* event = nullptr;  // the step or the call of a function; null for an execution
  uint32_t module = 0;           // of an execution
  bool compiled = false;         // a part of its time went to tracing or compiling
};

// The runs are the program's steps if it marks any, or else the calls of TensorFlow's functions, or else the executions
// of XLA's modules. They are sorted by start, as the events must be. Steps or calls that all compiled are passed over.
std::vector<FoundRun> find_runs(const Events& events, const std::vector<Execution>& executions, Warnings& warnings);

// The last run that started by that time, or null if it had ended.
const FoundRun* run_at(const std::vector<FoundRun>& runs, int64_t time_ns);

}  // namespace opscope::xla
