// Groups HLO operations into the executions of their modules, and finds the work that outlasted an operation's event.
#pragma once

#include "outside/import/xla/events.h"

namespace opscope::xla {

struct Execution {
  uint32_t module = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

// An operation may hand its work to a thread pool and return. Its event then ends early, and a marker follows when the
// work is done. This is a stretch of time between the two in which no other operation of the execution was running.
struct PoolWork {
  uint32_t label = 0;  // the operation's
  uint32_t lane = 0;   // the marker's
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

struct Executions {
  std::vector<Execution> all;  // sorted by start; empty if the operations have no ids of runs
  std::vector<PoolWork> pool_work;
};

// The events must be sorted by start. `has_bodies` says, for each label, whether it is a loop, a branch or a call.
Executions find_executions(const Events& events, const std::vector<bool>& has_bodies);

}  // namespace opscope::xla
