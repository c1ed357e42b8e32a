#include "outside/machine/machine.h"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/files.h"
#include "common/base/resident.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {

Machine describe_machine() {
  utsname system{};
  uname(&system);
  Machine machine{.processor = system.machine,
                  .architecture = system.machine,
                  .kernel = fmt::format("{} {}", system.sysname, system.release),
                  .cores = static_cast<int>(allowed_cores().size()),
                  .memory_bytes = physical_memory_bytes()};
  const std::string processors = read_text("/proc/cpuinfo");
  for (const std::string_view line : split(processors, '\n')) {
    if (line.starts_with("model name") && contains(line, ": ")) machine.processor = line.substr(line.find(": ") + 2);
  }
  return machine;
}

std::vector<int> allowed_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

LoadMeter::LoadMeter() : start_(read()) {}

// "cpu3 user nice system idle iowait irq softirq steal …"
LoadMeter::Ticks LoadMeter::read() {
  const std::vector<int> cores = allowed_cores();
  const std::string statistics = read_text("/proc/stat");
  Ticks ticks;
  for (const std::string_view line : split(statistics, '\n')) {
    const auto words = split(line, ' ');
    if (!line.starts_with("cpu") || words.size() < 9) continue;
    if (!std::ranges::binary_search(cores, parse_number<int>(words[0].substr(3)).value_or(-1))) continue;
    for (size_t column = 1; column <= 8; ++column) {
      const int64_t value = parse_number<int64_t>(words[column]).value_or(0);
      ticks.total += value;
      if (column != 4 && column != 5) ticks.busy += value;
    }
  }
  return ticks;
}

std::optional<double> LoadMeter::other_load(int64_t workers_cpu_ns) const {
  const Ticks now = read();
  const int64_t total = now.total - start_.total;
  if (total < 20 * std::ssize(allowed_cores())) return std::nullopt;
  const double our_seconds =
      static_cast<double>(workers_cpu_ns) / second_ns + static_cast<double>(std::clock() - our_start_) / CLOCKS_PER_SEC;
  const double ours = our_seconds * static_cast<double>(sysconf(_SC_CLK_TCK));
  return std::clamp((static_cast<double>(now.busy - start_.busy) - ours) / static_cast<double>(total), 0.0, 1.0);
}

}  // namespace opscope
