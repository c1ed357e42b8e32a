#include "outside/machine/load.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {

std::optional<double> CoreTime::share_of_others(size_t cores) const {
  constexpr int64_t shortest_ns = 200 * millisecond_ns;
  if (total_ns < shortest_ns * static_cast<int64_t>(cores)) return std::nullopt;
  return std::clamp(static_cast<double>(others_ns) / static_cast<double>(total_ns), 0.0, 1.0);
}

// /proc/stat has a line for each core, in clock ticks: "cpu3 user nice system idle iowait irq softirq steal …".
CoreTime read_core_time(const std::vector<int>& cores) {
  constexpr size_t idle_column = 4;
  constexpr size_t iowait_column = 5;
  constexpr size_t steal_column = 8;
  const int64_t tick_ns = second_ns / sysconf(_SC_CLK_TCK);
  const std::string statistics = read_text("/proc/stat");

  CoreTime reading{.others_ns = -std::clock() * (second_ns / CLOCKS_PER_SEC)};  // Excludes our own CPU time.
  for (const std::string_view line : split(statistics, '\n')) {
    const auto words = split(line, ' ');
    if (!line.starts_with("cpu") || words.size() <= steal_column) continue;
    if (!std::ranges::binary_search(cores, parse_number<int>(words[0].substr(3)).value_or(-1))) continue;
    for (size_t column = 1; column <= steal_column; ++column) {
      const int64_t time_ns = parse_number<int64_t>(words[column]).value_or(0) * tick_ns;
      reading.total_ns += time_ns;
      if (column != idle_column && column != iowait_column) reading.others_ns += time_ns;
    }
  }
  return reading;
}

std::optional<double> LoadMeter::other_load(int64_t workers_cpu_ns) const {
  return read_core_time(cores_).since(start_, workers_cpu_ns).share_of_others(cores_.size());
}

void warn_if_busy(Warnings& warnings, std::optional<double> other_load) {
  if (other_load.value_or(0) < busy_load) return;
  warnings.push_back(
      Warning{"busy-machine",
              fmt::format("the machine was busy: other programs used {} of its cores, so times may be high and uneven",
                          format_share(other_load.value_or(0)))});
}

}  // namespace opscope
