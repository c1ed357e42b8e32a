// Names the processor, and sorts its cores into clusters of equal ones.
#pragma once

#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/tracefile/records.h"

namespace opscope {

struct Topology {
  std::string processor;          // Empty if it is unknown.
  std::vector<Cluster> clusters;  // The cores that are online, the fastest first. There are no peaks.
  size_t big_clusters = 0;        // So many of the first clusters are big, and the rest are little.
  std::vector<int> offline_cores;
  std::vector<int> allowed_cores;   // Those that this process may run on.
  std::vector<int> isolated_cores;  // Those that the kernel keeps free for programs that ask for them.
};

// `root` is the folder that holds /proc and /sys.
Topology read_topology(const Path& root, const std::vector<int>& allowed);

// This machine's, as it was at the first call.
const Topology& this_topology();

// The part of each cluster that is among `cores`. A cluster with no such part is left out.
std::vector<Cluster> clusters_among(const std::vector<Cluster>& clusters, const std::vector<int>& cores);

// Such as "Cortex-A76 + Cortex-A55". Each name appears once.
std::string joined_names(const std::vector<Cluster>& clusters);

}  // namespace opscope
