#include "outside/jobs/record/resident_meter.h"

#include <algorithm>

#include "common/base/resident.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"

namespace opscope {
namespace {

constexpr size_t most_kept_processes = 4;
constexpr size_t most_watched_processes = 256;
constexpr int64_t least_ns_per_process = 3 * millisecond_ns;  // Reading one takes about a hundredth of this.

}  // namespace

ResidentMeter::ResidentMeter() : began_ns_(now_ns()), due_ns_(began_ns_) {}

void ResidentMeter::sample_if_due(const std::vector<pid_t>& processes) {
  if (now_ns() < due_ns_) return;
  for (const pid_t process : processes) {
    const Resident resident = resident_memory(process);
    if (resident.now_bytes == 0) continue;  // It has ended.
    Watched& watched = processes_[process];
    watched.curve.add({now_ns(), resident.now_bytes});
    if (!watched.peak_before_bytes) watched.peak_before_bytes = resident.peak_bytes;
    const bool has_new_peak = resident.peak_bytes > watched.peak_before_bytes;
    watched.peak_bytes = std::max({watched.peak_bytes, resident.now_bytes, has_new_peak ? resident.peak_bytes : 0});
  }
  while (processes_.size() > most_watched_processes)
    processes_.erase(std::ranges::min_element(processes_, {}, [](const auto& one) { return one.second.peak_bytes; }));
  const int64_t end_ns = now_ns();
  const int64_t interval_ns = std::clamp((end_ns - began_ns_) / 100, 10 * millisecond_ns, second_ns);
  due_ns_ = end_ns + std::max(interval_ns, least_ns_per_process * std::ssize(processes));
}

std::vector<ResidentMemory> ResidentMeter::largest() const {
  std::vector<ResidentMemory> all;
  all.reserve(processes_.size());
  for (const auto& [process, watched] : processes_)
    all.push_back({static_cast<uint32_t>(process), watched.peak_bytes, watched.curve.levels()});
  std::ranges::stable_sort(all, std::greater(), &ResidentMemory::peak_bytes);
  all.resize(std::min(all.size(), most_kept_processes));
  return all;
}

}  // namespace opscope
