#include "outside/measure/witness.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "outside/measure/launch.h"

namespace opscope {

void Witness::start() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor theirs(ends[0]);
  input_ = Descriptor(ends[1]);
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);
  // Not a copy of ourselves, which `pkill opscope` would reach as well.
  const std::vector<std::string> words = {"cat"};
  if (posix_spawn(&id_, "/bin/cat", &actions, nullptr, pointers(words).data(), pointers({}).data()) != 0) id_ = 0;
  posix_spawn_file_actions_destroy(&actions);
}

bool Witness::got_too(int signal) {
  if (id_ == 0) return false;
  // `timeout` and systemd signal one process and then the rest.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const std::string status = read_text(fmt::format("/proc/{}/status", id_));
  const size_t pending = status.find("ShdPnd:");
  if (pending == std::string::npos || (std::stoull(status.substr(pending + 7), nullptr, 16) >> (signal - 1) & 1) == 0)
    return false;
  // A new one has nothing pending. A second copy that we got meanwhile is the same signal.
  input_ = Descriptor();
  waitpid(std::exchange(id_, 0), nullptr, 0);
  sigset_t same{};
  sigaddset(&same, signal);
  const timespec no_wait{};
  sigtimedwait(&same, nullptr, &no_wait);
  start();
  return true;
}

}  // namespace opscope
