// Describes this machine with its peak speeds, for `machine`, `run` and `bench`.
#pragma once

#include "common/tracefile/records.h"
#include "outside/measure/progress.h"

namespace opscope {

struct MeasuredMachine {
  Machine machine;
  Warnings warnings;
  bool has_cached_peaks = false;

  void fields(auto& field) { field(1, machine), field(2, warnings), field(3, has_cached_peaks); }
};

enum class PeakSource : uint8_t { cache_if_any, measure_again };

Result<MeasuredMachine> machine_with_peaks(PeakSource source, const Progress& progress);

// For peaks that were measured on a busy machine.
Warning low_peaks_warning();

}  // namespace opscope
