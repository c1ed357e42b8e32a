// The user's program under `record`. It shares our terminal, descriptors and process group, and
// outlives us if we are killed.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "common/base/messages.h"
#include "outside/measure/witness.h"

namespace opscope {

class Program {
 public:
  // From now on, signals that would end us wait for wait_until() to pass them on.
  static Result<Program> start(const std::vector<std::string>& arguments, const std::vector<Setting>& environment);

  // Its exit status, or 128 and its signal; empty if it still runs at the deadline, which is on now_ns()'s clock.
  std::optional<int> wait_until(int64_t deadline_ns);

  // Once it has ended, lets signals end us again.
  void release_signals() const;

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
  sigset_t held_{};
  sigset_t before_{};
  Witness witness_;
};

}  // namespace opscope
