// Finds out whether the last runs were lastingly slower than the first ones that did the same work.
#pragma once

#include "outside/findings/context.h"

namespace opscope::findings {

// Consecutive runs at the start or at the end of a measurement.
struct Stretch {
  double start_ns = 0;
  double end_ns = 0;
  double run_ns = 0;  // The median run. Both stretches have it for the same work.
};

struct Slowdown {
  Stretch early;
  Stretch late;
  double ratio = 1;  // How many times slower the late runs were, leaving out any longer waits for a core.
};

// Empty unless the runs became slower while they were on their cores, and stayed so until the end.
std::optional<Slowdown> lasting_slowdown(const FindingContext& context);

}  // namespace opscope::findings
