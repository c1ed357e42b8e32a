// The agent: the part of libopscope that notices runtimes as they are loaded, and attaches their probes.
#pragma once

#include <string>
#include <vector>

namespace opscope::agent {

// Attaches probes to the libraries that were loaded since the last call. Does nothing if this process has no trace.
void attach_probes();

// A runtime that was already loaded when its probe attached.
struct LateRuntime {
  std::string_view runtime;
  std::string misses;  // What the probe cannot see because it attached late. It is empty if nothing is lost.
};

// Attaches probes in a process that opened its trace, or loaded libopscope, after it had started. Returns the runtimes
// that earlier calls had not found.
std::vector<LateRuntime> attach_late();

// Tells the probes that `record --pid` has attached, and whether it was given --modules.
void begin_attachment(bool names_modules);

// Lets the probes do what they would have done while their runtime was imported. See Probe::catch_up.
void catch_up();

// Whether a probe already records this runtime's calls. If so, the events that a header in include/opscope reports
// would be duplicates.
bool sees(std::string_view runtime);

}  // namespace opscope::agent
