// Describes the machine that this process runs on, and the cores that a machine's work used.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/tracefile/records.h"
#include "outside/machine/core_list.h"

namespace opscope {

// The work is confined to `used_cores`, or else to the cores that this process may run on. The result has no peaks.
// peak_cache.h provides those.
Machine describe_machine(const std::vector<int>& used_cores = {});

// The cores that the work was confined to, and how many of them its CPU quota lets it keep busy.
int used_core_count(const Machine& machine);
int usable_core_count(const Machine& machine);

// Whether so many threads can keep more cores busy than the quota has, until they are throttled.
bool exceeds_quota(const Machine& machine, int threads);

// The cores that a machine's work can use, for a message: "8 cores", or "a CPU quota of 1.5 cores" if that is less.
std::string describe_usable_cores(const Machine& machine);
std::string describe_quota(double cores);

// The cores that the work was confined to, with the names of their clusters if the machine has several. Empty if the
// machine's cores are equal and the work could use all that were allowed.
std::optional<Cluster> confinement_of(const Machine& machine);

// Such as "cores 4-7 (Cortex-A76)".
std::string describe_cores(const Cluster& cluster);

}  // namespace opscope
