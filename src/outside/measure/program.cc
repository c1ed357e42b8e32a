#include "outside/measure/program.h"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <utility>

#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/measure/launch.h"

namespace opscope {

Result<Program> Program::start(const std::vector<std::string>& arguments, const std::vector<Setting>& environment) {
  Program program;
  sigemptyset(&program.blocked_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaddset(&program.blocked_, signal);
  sigprocmask(SIG_BLOCK, &program.blocked_, &program.original_mask_);
  std::signal(SIGCHLD, SIG_DFL);  // If we inherited SIG_IGN, the kernel would discard the exit status.

  program.group_signals_.start();

  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &program.original_mask_);
  const std::vector<std::string> variables = environment_with(environment);
  const auto spawn = [&](const std::vector<std::string>& words) {
    return posix_spawnp(&program.id_, words[0].c_str(), nullptr, &attributes, exec_array(words).data(),
                        exec_array(variables).data());
  };
  int error = spawn(arguments);
  if (error == ENOEXEC) {  // The file may be a script with no #! line, which a shell would run.
    std::vector<std::string> through_shell = {"/bin/sh", "-c", R"(exec "$0" "$@")"};
    through_shell.insert(through_shell.end(), arguments.begin(), arguments.end());
    error = spawn(through_shell);
  }
  posix_spawnattr_destroy(&attributes);
  std::signal(SIGPIPE, SIG_IGN);  // Printing our summary into a closed pipe must not change the exit status.
  if (error == 0) return program;
  errno = error;
  return fail_errno(ErrorId::file, fmt::format("cannot start {}", arguments[0]),
                    error == ENOENT ? "check its name, and PATH" : "check that it is a program that you may run");
}

std::optional<int> Program::wait_until(int64_t deadline_ns, const std::function<void(int64_t)>& outlived) {
  if (!outlived) outlived_at_ns_ = INT64_MAX;
  while (!status_) {
    if (int status = 0; waitpid(id_, &status, WNOHANG) == id_) {
      status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
      break;
    }
    if (now_ns() >= deadline_ns) break;
    if (now_ns() >= outlived_at_ns_) outlived(std::exchange(outlived_at_ns_, INT64_MAX) - second_ns);
    const int64_t left_ns = std::max<int64_t>(std::min(deadline_ns, outlived_at_ns_) - now_ns(), 0);
    const timespec timeout{left_ns / second_ns, left_ns % second_ns};
    siginfo_t sender{};
    const int signal = sigtimedwait(&blocked_, &sender, &timeout);
    if (outlived && (signal == SIGINT || signal == SIGTERM))
      outlived_at_ns_ = std::min(outlived_at_ns_, now_ns() + second_ns);
    // A signal is forwarded unless the program has received it too, or sent it.
    if (signal > 0 && signal != SIGCHLD && !group_signals_.was_sent_to_group(signal) && sender.si_pid != id_)
      kill(id_, signal);
  }
  return status_;
}

void Program::release_signals() const {
  const timespec no_wait{};
  while (sigtimedwait(&blocked_, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

}  // namespace opscope
