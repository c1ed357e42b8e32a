// The parts of the descriptor that have a file of their own in this folder.
#pragma once

#include "outside/runtimes/runtime.h"

namespace opscope::pytorch {

std::vector<Dialect> own_dialects();
DeviceCost device_cost_of_operator(const Site& site, const Site& parent, const Shapes& shapes);
Dialect compiled_dialect();
std::optional<findings::Problem> graph_breaks(const findings::FindingContext& context);
std::optional<findings::Problem> recompilations(const findings::FindingContext& context);
Advice advice();
TuningSupport tuning();
Observing observing();

}  // namespace opscope::pytorch
