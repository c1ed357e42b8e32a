#include "outside/attach/safe_point.h"

#if defined(__x86_64__)

#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <future>
#include <map>
#include <sstream>
#include <thread>

#include "common/base/sysfs.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/attach/stub.h"

namespace opscope {
namespace {

constexpr int64_t search_ns = 5 * second_ns;

// The kernel's own results for a call that it will restart, which a tracer sees.
constexpr int64_t restart_first = -514;
constexpr int64_t restart_last = -512;
constexpr int64_t restart_with_remaining_time = -516;

// Calls in which a thread waits for work. Stopping one does no harm, which is not so for a write that is half done.
constexpr std::array restarted_waits = {SYS_futex, SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall,
                                        SYS_poll,  SYS_ppoll,     SYS_select,          SYS_pselect6,
                                        SYS_pause, SYS_wait4,     SYS_waitid,          SYS_rt_sigsuspend};
// These may fail with EINTR when the thread is stopped, so they are made again.
constexpr std::array repeated_waits = {SYS_read,        SYS_accept,       SYS_accept4,
                                       SYS_recvfrom,    SYS_recvmsg,      SYS_epoll_wait,
                                       SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait};

bool is_among(const auto& calls, int64_t call) { return std::ranges::count(calls, call) != 0; }

// The C library waits for its own locks with FUTEX_WAIT, and for conditions, semaphores and threads with the other.
bool waits_for_work(int64_t call, uint64_t second_argument) {
  return call == SYS_futex ? (second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET
                           : is_among(restarted_waits, call) || is_among(repeated_waits, call);
}

// The threads that may be at a safe point: first those whose wait the kernel restarts, then those in other waits, then
// those that are running.
std::vector<pid_t> candidates(pid_t process) {
  std::multimap<int, pid_t> ranked;
  for (const pid_t thread : threads_of(process)) {
    const std::string state = sysfs::read_line(fmt::format("/proc/{}/task/{}/syscall", process, thread));
    int64_t call = -1;
    std::array<uint64_t, 4> arguments{};
    std::istringstream(state) >> call >> std::hex >> arguments[0] >> arguments[1] >> arguments[2] >> arguments[3];
    const bool is_waiting = state != "running" && !state.empty();
    // Such a call returns what it has so far when the thread is stopped.
    const bool wants_whole_message = (call == SYS_recvfrom && (arguments[3] & MSG_WAITALL) != 0) ||
                                     (call == SYS_recvmsg && (arguments[2] & MSG_WAITALL) != 0);
    if (is_waiting && (wants_whole_message || !waits_for_work(call, arguments[1]))) continue;
    ranked.emplace(is_waiting ? is_among(repeated_waits, call) : 2, thread);
  }
  std::vector<pid_t> threads;
  for (const auto& [rank, thread] : ranked) threads.push_back(thread);
  return threads;
}

// If stopping the thread has interrupted a wait, this sets the registers to make the call again, and returns true.
bool rewind_wait(user_regs_struct& registers) {
  const auto call = static_cast<int64_t>(registers.orig_rax);
  const auto result = static_cast<int64_t>(registers.rax);
  const bool is_interrupted = (result >= restart_first && result <= restart_last) ||
                              result == restart_with_remaining_time ||
                              (result == -EINTR && is_among(repeated_waits, call));
  if (call < 0 || !is_interrupted) return false;
  registers.rax = result == restart_with_remaining_time ? SYS_restart_syscall : call;
  registers.rip -= 2;  // the length of the instruction `syscall`
  registers.orig_rax = -1;
  return true;
}

bool is_safe(const Injection& injection, const user_regs_struct& stopped, bool was_waiting) {
  if (stopped.rip - injection.stub_address < injection.stub.size()) return false;
  const auto image =
      std::ranges::find_if(injection.locking_images, [&](const auto& one) { return one.holds(stopped.rip); });
  if (!was_waiting) return image == injection.locking_images.end();
  const bool is_in_libc = image == injection.locking_images.begin();
  return (is_in_libc || image == injection.locking_images.end()) &&
         waits_for_work(static_cast<int64_t>(stopped.orig_rax), stopped.rsi);
}

// Nothing that the thread can see changes before its registers do.
bool divert(const Injection& injection, user_regs_struct& r) {
  const SavedRegisters saved{injection.request,
                             r.r15,
                             r.r14,
                             r.r13,
                             r.r12,
                             r.r11,
                             r.r10,
                             r.r9,
                             r.r8,
                             r.rdi,
                             r.rsi,
                             r.rbp,
                             r.rbx,
                             r.rdx,
                             r.rcx,
                             r.rax,
                             r.eflags,
                             r.rip};
  const uint64_t top = r.rsp - red_zone_bytes - sizeof saved;
  if (!injection.memory.write(injection.stub_address, injection.stub) || !injection.memory.write(top, bytes_of(saved)))
    return false;
  r.rsp = top;
  r.rip = injection.stub_address;
  r.orig_rax = -1;
  return true;
}

// Returns whether the thread was sent to the stub. The kernel lets go of the thread when the caller's thread ends.
Result<bool> try_thread(const Injection& injection, pid_t thread) {
  if (ptrace(PTRACE_SEIZE, thread, 0, 0) != 0)
    return errno == ESRCH ? Result<bool>(false) : fail_errno(ErrorId::forbidden, "ptrace");
  ptrace(PTRACE_INTERRUPT, thread, 0, 0);
  // WNOWAIT leaves a signal that stopped the thread in place, so it is delivered even if opscope is killed now.
  siginfo_t event{};
  for (const int64_t deadline_ns = now_ns() + second_ns; event.si_pid == 0;
       std::this_thread::sleep_for(std::chrono::microseconds(20))) {
    if (waitid(P_PID, thread, &event, WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 || now_ns() > deadline_ns)
      return false;
  }
  const bool is_our_stop = event.si_status == (SIGTRAP | PTRACE_EVENT_STOP << 8);
  user_regs_struct stopped{};
  bool is_diverted = false;
  if (is_our_stop && ptrace(PTRACE_GETREGS, thread, 0, &stopped) == 0) {
    user_regs_struct resumed = stopped;
    const bool was_waiting = rewind_wait(resumed);
    is_diverted = is_safe(injection, stopped, was_waiting) && divert(injection, resumed);
    if (is_diverted || (was_waiting && static_cast<int64_t>(stopped.rax) == -EINTR))
      is_diverted &= ptrace(PTRACE_SETREGS, thread, 0, &resumed) == 0;
  }
  ptrace(PTRACE_DETACH, thread, 0, event.si_status >> 8 == 0 ? event.si_status : 0);
  return is_diverted;
}

}  // namespace

Result<> inject(const Injection& injection) {
  for (const int64_t deadline_ns = now_ns() + search_ns; now_ns() < deadline_ns;) {
    const std::vector<pid_t> threads = candidates(injection.process);
    size_t forbidden = 0;
    for (const pid_t thread : threads) {
      const Result<bool> diverted = std::async(std::launch::async, try_thread, std::cref(injection), thread).get();
      if (diverted.value_or(false)) return {};
      // A thread that is ending cannot be traced either.
      if (!diverted && ++forbidden == threads.size()) return tl::unexpected(diverted.error());
    }
    if (kill(injection.process, 0) != 0 && errno == ESRCH) return fail(ErrorId::no_process, "it has ended");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return fail(ErrorId::unsupported, "none of its threads came to a point where it is safe to load the agent",
              "try again while it is waiting for work or running a model");
}

}  // namespace opscope

#else

// make_stub() has failed before this can be called.
opscope::Result<> opscope::inject(const Injection& /*injection*/) {
  return fail(ErrorId::internal, "there is no stub");
}

#endif
