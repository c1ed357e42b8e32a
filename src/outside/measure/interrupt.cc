#include "outside/measure/interrupt.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace opscope {
namespace {

std::atomic<int> count;
std::atomic<int> last_signal;

void note(int signal) {
  last_signal = signal;
  ++count;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, &action, &before);
    if (signal == SIGHUP && before.sa_handler == SIG_IGN) sigaction(signal, &before, nullptr);  // under nohup
  }
}

int interrupt_count() { return count; }
int last_interrupt_signal() { return last_signal; }

}  // namespace opscope
