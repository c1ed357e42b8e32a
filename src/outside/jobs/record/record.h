// `opscope record` as a function. It runs a command line or attaches to a process, and gives the trace.
#pragma once

#include <functional>

#include "outside/jobs/record/options.h"
#include "outside/trace/trace.h"

namespace opscope {

struct Recorded {
  int exit_status = 0;
  std::optional<Error> not_started;  // why the program could not be started
};

// `recorded` is called when the recording ends. If --duration ends it while the program is still running, this
// function goes on to wait for the program. `warn_at_once` is called if the program is stuck in a run after Ctrl-C.
Result<Recorded> record_program(const RecordOptions& options, const std::function<void(Result<Trace>)>& recorded,
                                const std::function<void(const Warning&)>& warn_at_once);

// Records the running process `options.process` until --duration has passed, the process has ended, opscope is
// interrupted, or `goes_on` returns false. That is called as soon as recording has begun, and then every 50 ms.
Result<Trace> record_process(const RecordOptions& options, const std::function<bool()>& goes_on);

}  // namespace opscope
