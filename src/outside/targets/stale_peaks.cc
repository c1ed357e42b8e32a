#include "outside/targets/stale_peaks.h"

#include "outside/analysis/breakdown.h"
#include "outside/machine/machine.h"
#include "outside/targets/peaks.h"

namespace opscope {
namespace {

void raise_to(Rate& rate, const Rate& other) {
  rate = {std::max(rate.one_thread, other.one_thread), std::max(rate.all_threads, other.all_threads)};
}

// A peak is the best rate that was ever reached, so a second measurement never lowers one.
Peaks higher_peaks(Peaks fresh, const Peaks& cached) {
  for (ComputePeak& peak : fresh.compute) {
    const auto old = std::ranges::find(cached.compute, peak.type, &ComputePeak::type);
    if (old != cached.compute.end()) raise_to(peak.macs, old->macs);
  }
  for (MemoryPeak& level : fresh.memory) {
    const auto old = std::ranges::find(cached.memory, level.name, &MemoryPeak::name);
    if (old == cached.memory.end()) continue;
    raise_to(level.read_bytes, old->read_bytes);
    raise_to(level.mixed_bytes, old->mixed_bytes);
  }
  return fresh;
}

}  // namespace

bool renew_exceeded_peaks(Trace& trace, const PeakCache& cache, const std::function<Result<FreshPeaks>()>& measure) {
  if (!trace.measurement || !trace.machine || !trace.machine->peaks) return false;
  Measurement& measurement = *trace.measurement;
  Machine& machine = *trace.machine;
  // Between two stalls, threads use more cores than the quota has. They may then exceed peaks that are right.
  if (exceeds_quota(machine, measurement.threads)) return false;
  const std::string model = fmt::format("{} {} {}", measurement.runtime, measurement.threads, measurement.model);
  if (cache.is_known_to_exceed(model) || !exceeds_its_peaks(trace, Counting::steady_runs)) return false;

  auto fresh = measure();
  if (!fresh) return false;  // The cached peaks stay, and the report warns that they were exceeded.
  machine.peaks = higher_peaks(std::move(fresh->peaks), *machine.peaks);
  if (fresh->busy) {
    measurement.warnings.add(low_peaks_warning());
  } else {
    cache.write(*machine.peaks);
    if (exceeds_its_peaks(trace, Counting::steady_runs)) cache.note_exceeding(model);
  }
  return true;
}

}  // namespace opscope
