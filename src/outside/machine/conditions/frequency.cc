#include "outside/machine/conditions/frequency.h"

#include "common/base/sysfs.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {

FrequencyReader::FrequencyReader(const Path& root) {
  const Path cores = root / "sys/devices/system/cpu";
  for (const Path& policy : sysfs::entries(cores / "cpufreq", "policy")) {
    const std::string members = sysfs::read_line(policy / "related_cpus");
    for (const std::string_view member : split(members, ' ')) {
      if (const auto core = parse_number<int>(member)) policies_[*core] = policy;
    }
  }
  if (exists()) return;
  // Older kernels, which many phones have, keep a policy only in the folders of its cores.
  for (const Path& folder : sysfs::entries(cores, "cpu")) {
    const auto core = parse_number<int>(folder.filename().native().substr(3));
    std::error_code ignored;
    if (core && std::filesystem::exists(folder / "cpufreq", ignored)) policies_[*core] = folder / "cpufreq";
  }
}

// cpuinfo_cur_freq is not used: only root may read it, and reading it may interrupt the core.
std::optional<int64_t> FrequencyReader::hertz(int core) const {
  constexpr int64_t least_khz = 10'000;
  constexpr int64_t most_khz = 20'000'000;
  if (!policies_.contains(core)) return std::nullopt;
  const int64_t khz = sysfs::read_integer(policies_.at(core) / "scaling_cur_freq").value_or(0);
  return khz >= least_khz && khz <= most_khz ? std::optional(khz * 1000) : std::nullopt;
}

std::string FrequencyReader::governor(int core) const {
  return policies_.contains(core) ? sysfs::read_line(policies_.at(core) / "scaling_governor") : "";
}

}  // namespace opscope
