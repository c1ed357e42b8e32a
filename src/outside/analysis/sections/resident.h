// The resident memory of a recorded program, and how it changed while its model ran.
#pragma once

#include <algorithm>

#include "outside/trace/trace.h"

namespace opscope {

struct ResidentUse : ResidentMemory {
  // Both are known, or neither. They are the first level after the first run, and the last before the last run's end.
  std::optional<int64_t> early_bytes;
  std::optional<int64_t> late_bytes;
};

// It describes the largest process that ran a model, or else the largest of all.
inline std::optional<ResidentUse> resident_use(const Trace& trace) {
  if (!trace.recording || trace.recording->resident.empty()) return std::nullopt;
  for (const ResidentMemory& resident : trace.recording->resident) {
    const auto first = std::ranges::find(trace.runs, resident.process, &Run::process);
    if (first == trace.runs.end()) continue;
    const auto last = std::find_if(trace.runs.rbegin(), trace.runs.rend(),
                                   [&](const Run& run) { return run.process == resident.process; });
    const auto early = std::ranges::lower_bound(resident.levels, first->end_ns, {}, &MemoryLevel::time_ns);
    const auto after = std::ranges::upper_bound(resident.levels, last->end_ns, {}, &MemoryLevel::time_ns);
    return after - early < 2 ? ResidentUse{resident} : ResidentUse{resident, early->bytes, after[-1].bytes};
  }
  return ResidentUse{trace.recording->resident[0]};
}

}  // namespace opscope
