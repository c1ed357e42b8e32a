#include "outside/machine/machine.h"

#include <sys/utsname.h>

#include "common/base/resident.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/machine/cpu_quota.h"
#include "outside/machine/topology.h"

namespace opscope {

Machine describe_machine(const std::vector<int>& used_cores) {
  const Topology& topology = this_topology();
  utsname system{};
  uname(&system);
  Machine machine{.processor = topology.processor.empty() ? system.machine : topology.processor,
                  .architecture = system.machine,
                  .kernel = fmt::format("{} {}", system.sysname, system.release),
                  .cores = static_cast<int>(topology.allowed_cores.size()),
                  .memory_bytes = physical_memory_bytes(),
                  .cpu_quota = cpu_quota()};
  machine.timer_tick_ns = tracefile::tick_ns(tracefile::best_clock());
  machine.clusters = topology.clusters;
  for (Cluster& cluster : machine.clusters) {
    if (cluster.name.empty()) cluster.name = machine.processor;
  }
  machine.used_cores = used_cores.empty() ? topology.allowed_cores : used_cores;
  return machine;
}

// An older trace does not list the cores.
int used_core_count(const Machine& machine) {
  return machine.used_cores.empty() ? machine.cores : static_cast<int>(machine.used_cores.size());
}

int usable_core_count(const Machine& machine) {
  return cores_within_quota(used_core_count(machine), machine.cpu_quota);
}

bool exceeds_quota(const Machine& machine, int threads) {
  return std::min(threads, used_core_count(machine)) > usable_core_count(machine);
}

std::string describe_usable_cores(const Machine& machine) {
  const int cores = used_core_count(machine);
  const bool is_limited = machine.cpu_quota > 0 && machine.cpu_quota < cores;
  return is_limited ? describe_quota(*machine.cpu_quota) : plural(cores, "core");
}

std::optional<Cluster> confinement_of(const Machine& machine) {
  const bool is_unequal = machine.clusters.size() > 1;
  if (machine.used_cores.empty() || (!is_unequal && used_core_count(machine) >= machine.cores)) return std::nullopt;
  return Cluster{is_unequal ? joined_names(clusters_among(machine.clusters, machine.used_cores)) : "",
                 machine.used_cores};
}

std::string describe_cores(const Cluster& cluster) {
  return describe_cores(cluster.cores) + (cluster.name.empty() ? "" : " (" + cluster.name + ")");
}

std::string describe_quota(double cores) {
  return fmt::format("a CPU quota of {:.4g} {}", cores, cores == 1 ? "core" : "cores");
}

}  // namespace opscope
