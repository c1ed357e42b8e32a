#include "outside/targets/peaks.h"

#include "outside/machine/core_choice.h"
#include "outside/machine/machine.h"
#include "outside/machine/peak_cache.h"
#include "outside/machine/peaks.h"

namespace opscope {

Result<MeasuredMachine> machine_with_peaks(PeakSource source, const Progress& progress, const std::vector<int>& cores) {
  MeasuredMachine measured{describe_machine(cores)};
  const PeakCache cache = PeakCache::of(measured.machine);
  if (source == PeakSource::cache_if_any) measured.machine.peaks = cache.read();
  measured.has_cached_peaks = measured.machine.peaks.has_value();
  if (measured.has_cached_peaks) return measured;

  progress("measuring the machine's peaks", std::nullopt);
  FreshPeaks fresh = TRY(measure_peaks(measured.machine));
  if (fresh.busy) {
    measured.warnings.push_back(low_peaks_warning());
  } else {
    cache.write(fresh.peaks);
  }
  measured.machine.peaks = std::move(fresh.peaks);
  return measured;
}

Result<MeasuredMachine> measure_machine(std::string_view cores_option, const Progress& progress) {
  const std::vector<int> cores = TRY(cores_within(cores_option));
  const std::vector<int> own_cores =
      cores_option.empty() ? clusters_among(this_topology().clusters, cores).at(0).cores : cores;
  MeasuredMachine measured = TRY(machine_with_peaks(PeakSource::measure_again, progress, own_cores));
  for (Cluster& cluster : measured.machine.clusters) {
    const std::vector<int> part = cores_in_both(cluster.cores, cores);
    if (part.empty()) continue;
    cluster.cores = part;
    cluster.peaks = measured.machine.peaks;
    if (part == own_cores) continue;
    MeasuredMachine other = TRY(machine_with_peaks(PeakSource::measure_again, progress, part));
    cluster.peaks = std::move(other.machine.peaks);
    if (measured.warnings.empty()) measured.warnings = std::move(other.warnings);
  }
  return measured;
}

Warning low_peaks_warning() {
  return Warning{"low-peaks",
                 "the machine was busy while its peaks were measured, so they may be low and were not cached"};
}

}  // namespace opscope
