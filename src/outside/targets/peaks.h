// Describes this machine with its peak speeds, for `machine`, `run`, `record` and `bench`.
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

// The peaks are those of `cores`, or else of all the cores that this process may run on.
Result<MeasuredMachine> machine_with_peaks(PeakSource source, const Progress& progress,
                                           const std::vector<int>& cores = {});

// `opscope machine` as a function. It measures each cluster again, or those parts that `cores_option` names. A
// cluster that has peaks lists only the cores that were measured. The machine's own peaks are those of all the cores
// that the option names, or else of the fastest cluster.
Result<MeasuredMachine> measure_machine(std::string_view cores_option, const Progress& progress);

// For peaks that were measured on a busy machine.
Warning low_peaks_warning();

}  // namespace opscope
