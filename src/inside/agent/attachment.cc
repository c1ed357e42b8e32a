// The thread that `record --pid` starts in a running process. It begins the recording, waits until the command has
// finished or died, and ends it. common/base/attaching.h describes how the two meet.

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <set>

#include "common/base/attaching.h"
#include "common/base/units.h"
#include "common/tracefile/device_records.h"
#include "common/tracefile/recorder.h"
#include "inside/agent/agent.h"

namespace opscope::agent {
namespace {

// The process in which such a thread is running. A forked child has a copy of this, but not the thread.
constinit std::atomic<pid_t> attached_process = 0;

bool becomes_true(int within_ms, auto is_true) {
  for (int waited = 0; !is_true(); ++waited) {
    if (waited == within_ms) return false;
    usleep(1000);
  }
  return true;
}

void refuse(const Descriptor& spool, std::string_view reason) {
  std::ignore = write_at(spool.get(), offsetof(tracefile::Header, spool), reason.substr(0, 1000));
  std::ignore = write_at(spool.get(), offsetof(tracefile::Header, full), bytes_of(std::array{1U}));
}

bool open_spool(uint64_t request) {
  const Descriptor spool(
      memfd_create(fmt::format("{}{:x}", spool_file_prefix, request).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!spool || !becomes_true(10'000, [&] { return (fcntl(spool.get(), F_GET_SEALS) & F_SEAL_SHRINK) != 0; }))
    return false;
  // The thread of a command that has just ended may need a moment to notice.
  if (!becomes_true(2000, [] { return attached_process.exchange(getpid()) != getpid(); }))
    return refuse(spool, "another opscope is attached to it"), false;
  const Result<> opened = recorder::can_attach_again()
                              ? recorder::attach_again(fmt::format("/proc/self/fd/{}", spool.get()))
                              : fail(ErrorId::unsupported,
                                     "it has a trace already: it was started under opscope record, it uses sessions, "
                                     "or opscope is attached to its parent");
  if (opened) return true;
  attached_process = 0;
  return refuse(spool, opened.error().message), false;
}

void write_late_start(const LateRuntime& late) {
  const auto warning =
      Warning{"late-start", fmt::format("{} was loaded before opscope could attach to it, so the recording misses {}",
                                        late.runtime, late.misses)};
  recorder::write(DeviceNotice{warning.message, 0, warning.id});
}

// Attaches probes to new libraries. Their loading cannot be intercepted, so this is called again and again.
void look_for_runtimes(std::vector<LateRuntime>& late_runtimes) {
  for (LateRuntime& late : attach_late()) {
    if (!late.misses.empty()) write_late_start(late_runtimes.emplace_back(std::move(late)));
  }
  catch_up();
}

// Returns true when the command has released the mutex, or has died.
bool has_command_left(tracefile::Header& header) {
  auto* presence = tracefile::presence_in(header);
  timespec deadline{};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_nsec += 200 * millisecond_ns;
  deadline.tv_sec += deadline.tv_nsec / second_ns;
  deadline.tv_nsec %= second_ns;
  const int error = pthread_mutex_clocklock(presence, CLOCK_MONOTONIC, &deadline);
  if (error == 0 || error == EOWNERDEAD) pthread_mutex_unlock(presence);
  return error != ETIMEDOUT;
}

void record_while_attached(uint64_t request) {
  static auto& late_runtimes = *new std::vector<LateRuntime>;
  std::ranges::for_each(late_runtimes, write_late_start);
  begin_attachment((request & request_names_modules) != 0);
  look_for_runtimes(late_runtimes);
  tracefile::Header& header = recorder::header();
  recorder::set_enabled(true);
  while (!has_command_left(header) && tracefile::observe(header.full) == 0) look_for_runtimes(late_runtimes);
}

}  // namespace
}  // namespace opscope::agent

// It is not noexcept, because Python ends a thread that asks for its lock at exit by unwinding it.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void* __opscope_attach(void* request) {
  using namespace opscope;
  pthread_setname_np(pthread_self(), "opscope");
  bool is_attached = false;
  try {
    is_attached = agent::open_spool(reinterpret_cast<uintptr_t>(request));
    if (is_attached) agent::record_while_attached(reinterpret_cast<uintptr_t>(request));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the recording ends, and the program goes on
  }
  if (!is_attached) return nullptr;
  recorder::set_enabled(false);
  tracefile::stop(recorder::header(), recorder::ticks());
  agent::attached_process = 0;
  return nullptr;
}
