// The time that a runtime spent compiling a model while it was asked to run it. That is start-up, and no latency.
#pragma once

#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

struct Compilation {
  int64_t start_ns;
  int64_t duration_ns;
  std::optional<size_t> run;  // the index of the run that it was in
};

std::vector<Compilation> compilations_of(const Trace& trace);

}  // namespace opscope
