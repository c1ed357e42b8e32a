// The part of the library that notices runtimes as they load and attaches their probes.
#pragma once

#include <string>
#include <vector>

namespace opscope::agent {

// Attaches to what has been loaded since the last call, if this process has a trace.
void attach_probes();

struct Lateness {
  std::string_view runtime;
  std::string misses;  // what its probe will never see; it may be nothing
};

// For a process that got its trace, or this library, after it had started. Returns the runtimes that are new.
std::vector<Lateness> attach_late();

// Whether a probe sees the calls of this runtime already, so that events from a header would be doubles.
bool sees(std::string_view runtime);

}  // namespace opscope::agent
