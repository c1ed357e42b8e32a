// Decides which cores a model runs on, from --cores and the number of threads.
#pragma once

#include <sys/types.h>

#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/warning.h"
#include "outside/machine/topology.h"

namespace opscope {

struct CoreChoice {
  std::vector<int> cores;
  // The cores are unequal and there are too few threads to need the slow ones, so no peaks are known to apply.
  bool leaves_kind_open = false;
  Warnings warnings;
};

// Checks what can be checked without knowing the machine.
Result<> check_cores_option(std::string_view option);

// `option` is "big", "little", a list, or empty for the default. A list is taken as it is. Otherwise the threads get
// the fewest clusters that have a core for each, the fastest first, and only the default goes on from the big ones to
// the little ones. With `has_more_threads`, they get at least all the big cores, or all the little ones.
Result<CoreChoice> choose_cores(std::string_view option, int threads, bool has_more_threads,
                                const Topology& topology = this_topology());

// Fails if the cores are unequal and a thread that was confined to `cores` no longer is, as when a phone has taken them
// offline. Its times would then pass for theirs. 0 means the calling thread.
Result<> check_still_confined(pid_t thread, const std::vector<int>& cores);

// All the cores that `option` may give to any number of threads.
Result<std::vector<int>> cores_within(std::string_view option, const Topology& topology = this_topology());

}  // namespace opscope
