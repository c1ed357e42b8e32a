#include "outside/machine/machine.h"

#include <sched.h>
#include <sys/utsname.h>

#include "common/base/files.h"
#include "common/base/resident.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/machine/cpu_quota.h"

namespace opscope {

Machine describe_machine() {
  utsname system{};
  uname(&system);
  Machine machine{.processor = system.machine,
                  .architecture = system.machine,
                  .kernel = fmt::format("{} {}", system.sysname, system.release),
                  .cores = static_cast<int>(allowed_cores().size()),
                  .memory_bytes = physical_memory_bytes(),
                  .cpu_quota = cpu_quota()};
  machine.timer_tick_ns = tracefile::tick_ns(tracefile::best_clock());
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

std::string describe_usable_cores(const Machine& machine) {
  const bool is_limited = machine.cpu_quota > 0 && machine.cpu_quota < machine.cores;
  return is_limited ? describe_quota(*machine.cpu_quota) : plural(machine.cores, "core");
}

std::string describe_quota(double cores) {
  return fmt::format("a CPU quota of {:.4g} {}", cores, cores == 1 ? "core" : "cores");
}

}  // namespace opscope
