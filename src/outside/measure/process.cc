#include "outside/measure/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "common/base/text.h"
#include "common/tracefile/clock.h"
#include "outside/machine/core_list.h"
#include "outside/measure/installation.h"
#include "outside/measure/launch.h"

namespace opscope {

namespace {

bool is_in_foreground() {
  const Descriptor terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC));
  return terminal && tcgetpgrp(terminal.get()) == getpgrp();
}

}  // namespace

Result<Process> Process::start(const Launch& launch) { return spawn(launch, -1, false); }

Result<Process> Process::start_with_channel(const Launch& launch) { return spawn_connected(launch, false); }

Result<Process> Process::start_client(const Launch& launch) { return spawn_connected(launch, true); }

Result<Process> Process::spawn_connected(const Launch& launch, bool is_client) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno(ErrorId::system, "cannot start a process");
  Descriptor our_end(ends[0]);
  const Descriptor child_end(ends[1]);  // Closed on return, which leaves the child holding the only copy.
  Process process = TRY(spawn(launch, child_end.get(), is_client));
  process.channel_ = std::move(our_end);
  return process;
}

Result<Process> Process::spawn(const Launch& launch, int child_channel, bool is_client) {
  Descriptor output = unnamed_file();
  if (!output) return fail_errno(ErrorId::system, "cannot start a process");
  const auto variables = environment_with(launch.environment);
  const auto environment = exec_array(variables);
  const auto arguments = exec_array(launch.arguments);
  const pid_t parent = getpid();
  // Only in our group can a client ask for a password. Otherwise it is better off where no signal for us reaches it.
  const bool shares_group = is_client && is_in_foreground();

  const pid_t child = fork();
  if (child < 0) return fail_errno(ErrorId::system, "cannot start a process");
  if (child > 0) {
    if (!shares_group) setpgid(child, child);
    return Process(child, is_client, std::move(output));
  }

  // From here on, this is the child. Both processes set its group, because either may be scheduled first.
  if (!shares_group) setpgid(0, 0);
  if (shares_group) std::signal(SIGINT, SIG_IGN);
  if (is_client) std::signal(SIGTERM, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, is_client ? SIGTERM : SIGKILL);
  if (getppid() != parent) _exit(1);  // The parent died before the line above took effect.
  if (!launch.cores.empty()) confine_to(launch.cores);
  // The channel is first copied to a high descriptor, because it may have one of the numbers that are assigned below.
  const int channel = fcntl(child_channel, F_DUPFD_CLOEXEC, 64);
  dup2(launch.standard_output >= 0 ? launch.standard_output : output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  if (is_client) {
    dup2(channel, STDIN_FILENO);
    dup2(channel, STDOUT_FILENO);
  } else {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (channel >= 0) dup2(channel, worker_channel_fd);
  }
  execvpe(arguments[0], arguments.data(), environment.data());
  dprintf(STDERR_FILENO, "%s: %s\n", arguments[0], strerrordesc_np(errno));
  _exit(127);
}

void Process::stop() const {
  if (id_ == 0) return;
  ::kill(id_, SIGSTOP);
  siginfo_t info{};
  // If the child has died instead, WNOWAIT leaves its status for wait() to collect.
  TEMP_FAILURE_RETRY(waitid(P_PID, id_, &info, WSTOPPED | WEXITED | WNOWAIT));
}

void Process::resume() const {
  if (id_ != 0) ::kill(id_, SIGCONT);
}

bool Process::ends_within(int64_t time_ns) const {
  const auto has_ended = [this] {
    siginfo_t info{};
    return id_ == 0 || waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  };
  for (const int64_t deadline_ns = now_ns() + time_ns; !has_ended();) {
    if (now_ns() > deadline_ns) return false;
    std::this_thread::sleep_for(std::chrono::nanoseconds(time_ns / 10));
  }
  return true;
}

int Process::wait() {
  int status = 0;
  if (id_ != 0) TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
  id_ = 0;
  return status;
}

void Process::kill() {
  if (id_ != 0 && is_client_) {
    ::kill(id_, SIGTERM);
    resume();
  } else if (id_ != 0) {
    ::kill(-id_, SIGKILL);
  }
  wait();
}

std::string Process::output() const {
  constexpr off_t most_bytes = 1 << 20;
  std::string text(most_bytes, '\0');
  const off_t size = lseek(output_.get(), 0, SEEK_END);
  text.resize(
      std::max<ssize_t>(pread(output_.get(), text.data(), most_bytes, std::max<off_t>(size - most_bytes, 0)), 0));
  return text;
}

std::string Process::last_output_line() const {
  constexpr size_t longest = 400;
  const std::string text = output();
  auto lines = split(text, '\n');
  std::erase(lines, "");
  return lines.empty() ? "" : std::string(lines.back().substr(0, longest));
}

std::string output_of(std::vector<std::string> command) {
  auto process = Process::start({std::move(command)});
  return process && process->wait() == 0 ? process->output() : "";
}

}  // namespace opscope
