// A child process that cannot outlive its owner.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/base/messages.h"

namespace opscope {

class Process {
 public:
  struct Launch {
    std::vector<std::string> arguments;  // the first is the program, looked up on PATH
    std::vector<Setting> environment;    // added to ours; an empty value removes the variable
    int channel = -1;                    // becomes worker_channel_fd
    std::vector<int> cores;              // empty to leave it unpinned
  };

  // It gets a process group of its own, so that Ctrl-C reaches only us.
  static Result<Process> start(const Launch& launch);
  Process(Process&& other) noexcept : id_(std::exchange(other.id_, 0)), output_(std::move(other.output_)) {}
  Process& operator=(Process&&) = delete;
  ~Process() { kill(); }

  pid_t id() const { return id_; }

  void stop() const;  // returns once it has stopped
  void resume() const;
  int wait();  // the status, as waitpid gives it
  void kill();

  std::string output() const;  // the end of what it wrote to standard output and error

 private:
  Process(pid_t id, Descriptor output) : id_(id), output_(std::move(output)) {}

  pid_t id_;  // 0 once it has been waited for
  Descriptor output_;
};

}  // namespace opscope
