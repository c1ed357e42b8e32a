// Matches a trace's runs with the samples that the worker took of them.
#pragma once

#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

// For each run, its sample, which starts slightly before the run's span. It is null if no sample started that early.
std::vector<const RunSample*> samples_of_runs(const Trace& trace);

}  // namespace opscope
