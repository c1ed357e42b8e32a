// A child process that cannot outlive its owner, and whose output is captured.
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
    std::vector<std::string> arguments;  // The first is the program, which is looked up on PATH.
    std::vector<Setting> environment;    // Changes to our own environment. An empty value removes the variable.
    std::vector<int> cores;              // The cores to pin it to. If there are none, it is not pinned.
    int standard_output = -1;            // If set, the child's standard output goes here, and is not captured.
  };

  // The child gets a process group of its own, so that Ctrl-C reaches only us.
  static Result<Process> start(const Launch& launch);

  // Also connects the child to us by a socket. Our end is channel(), and the child's is worker_channel_fd. Reading our
  // end gives end-of-file once the child has died.
  static Result<Process> start_with_channel(const Launch& launch);

  // Starts a client such as ssh, whose standard input and output are the other end of channel(). If we are in a
  // terminal's foreground, it stays in our process group so that it can ask for a password, and ignores Ctrl-C.
  static Result<Process> start_client(const Launch& launch);

  Process(Process&& other) noexcept
      : id_(std::exchange(other.id_, 0)),
        is_client_(other.is_client_),
        output_(std::move(other.output_)),
        channel_(std::move(other.channel_)) {}
  Process& operator=(Process&&) = delete;
  ~Process() { kill(); }

  pid_t id() const { return id_; }  // 0 after wait() or kill().
  int channel() const { return channel_.get(); }

  void stop() const;  // Sends SIGSTOP, and returns once the child has stopped.
  void resume() const;
  bool ends_within(int64_t time_ns) const;  // Leaves its status for wait().
  int wait();                               // Returns the status as waitpid gives it.
  void kill();  // Kills the child's whole process group. A client is asked to end, so that it can restore the terminal.

  // The last MiB of what the child wrote to standard output and standard error.
  std::string output() const;

  // The last non-empty line of output(), cut short to fit an error message.
  std::string last_output_line() const;

 private:
  Process(pid_t id, bool is_client, Descriptor output) : id_(id), is_client_(is_client), output_(std::move(output)) {}

  static Result<Process> spawn_connected(const Launch& launch, bool is_client);
  // `child_channel` is -1 for no channel.
  static Result<Process> spawn(const Launch& launch, int child_channel, bool is_client);

  pid_t id_;
  bool is_client_;
  Descriptor output_;
  Descriptor channel_;
};

// Runs a command to its end, and returns what it printed. The result is empty if the command fails.
std::string output_of(std::vector<std::string> command);

}  // namespace opscope
