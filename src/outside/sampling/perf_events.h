// Has the kernel sample threads with a timer. That needs no hardware counters, and sends the threads no signal.
#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "outside/attach/process_memory.h"

namespace opscope::sampling {

struct PerfEvent {
  enum class Kind : uint8_t { sample, mapping, fork, exec, exit };
  Kind kind = Kind::sample;
  int64_t time_ns = 0;
  pid_t process = 0;
  pid_t thread = 0;      // For a fork, this is the parent process.
  uint64_t address = 0;  // where the thread was in its own code
  bool is_in_kernel = false;
  MappedRegion region;
};

class PerfEvents {
 public:
  // Samples a running process, or else the programs that this thread starts from now on. Their new threads and children
  // are included.
  static Result<PerfEvents> open(std::optional<pid_t> process, int64_t period_ns);

  // Returns the events before `until_ns` that no earlier call has returned, in order of time.
  std::vector<PerfEvent> take(int64_t until_ns);

  bool sees_kernel() const { return sees_kernel_; }
  int64_t lost() const { return lost_; }

 private:
  PerfEvents() = default;
  Result<> open_on_core(const std::vector<pid_t>& threads, int core, int64_t period_ns);
  void parse(std::string_view record);

  pid_t own_process_ = getpid();
  bool sees_kernel_ = true;
  std::vector<Descriptor> events_;
  std::vector<Mapping> rings_;  // one for each core
  std::vector<PerfEvent> unordered_;
  int64_t lost_ = 0;
};

}  // namespace opscope::sampling
