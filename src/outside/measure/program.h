// Runs the user's program for `record`. Unlike a Process, it shares our terminal, file descriptors and process group,
// and it keeps running if opscope is killed.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/messages.h"
#include "outside/measure/group_signals.h"

namespace opscope {

class Program {
 public:
  // Starts the program, and blocks the signals that would end opscope. wait_until() forwards them to the program.
  static Result<Program> start(const std::vector<std::string>& arguments, const std::vector<Setting>& environment);

  // Returns the program's exit status, or 128 plus the number of the signal that killed it. The result is empty if the
  // program is still running when now_ns() reaches the deadline. If the program outlives a SIGINT or SIGTERM by a
  // second, `outlived` is called with the time of that signal.
  std::optional<int> wait_until(int64_t deadline_ns, const std::function<void(int64_t)>& outlived = nullptr);

  pid_t id() const { return id_; }

  // Unblocks the signals that start() blocked, and discards any that are pending. Call it after the program has ended.
  void release_signals() const;

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
  int64_t outlived_at_ns_ = INT64_MAX;  // It lasts from one wait to the next.
  sigset_t blocked_{};
  sigset_t original_mask_{};
  GroupSignalDetector group_signals_;
};

}  // namespace opscope
