// --sample: finds out which code the threads of other processes run, from a thread of its own.
#pragma once

#include <thread>

#include "common/base/warning.h"
#include "outside/sampling/native_code.h"
#include "outside/sampling/python_process.h"

namespace opscope {

// Neither is a round number, so that sampling does not fall in step with a program's own timers.
inline constexpr int64_t recording_period_ns = 2'003'000;
inline constexpr int64_t measuring_period_ns = 499'000;  // `run` takes its latency from other runs

struct SampledCode {
  CodeSamples samples;
  Warnings warnings;
};

class CodeSampler {
 public:
  // Samples a running process, or else the programs that the calling thread starts from now on. It keeps the samples
  // from `from_ns` on. What cannot be sampled becomes a warning.
  CodeSampler(std::optional<pid_t> process, int64_t period_ns, int64_t from_ns = 0);
  CodeSampler(const CodeSampler&) = delete;
  CodeSampler& operator=(const CodeSampler&) = delete;

  // Looks for Python in a program that has just been started, even if the kernel's sampling is forbidden.
  void watch(pid_t program) { program_ = program; }

  void stop();
  SampledCode finish() &&;  // Describing the addresses takes a moment for each large library.

 private:
  void run(const std::stop_token& stop);
  void take_events(int64_t until_ns);
  void follow(const sampling::PerfEvent& event);
  void look_for_python();
  void sample_python(int64_t weight_ns);
  SampledThread* thread_with_room(pid_t process, pid_t thread, int64_t time_ns);

  CodeSamples samples_;
  Warnings warnings_;
  std::optional<sampling::PerfEvents> events_;
  sampling::NativeCode native_;
  std::atomic<pid_t> program_ = 0;
  std::map<pid_t, int> searches_left_;  // for each process that may be about to run Python
  std::map<pid_t, sampling::PythonProcess> pythons_;
  std::map<CodeLocation, uint32_t> location_numbers_;
  std::map<pid_t, pid_t> inner_processes_;
  std::map<std::pair<pid_t, pid_t>, SampledThread> threads_;
  size_t count_ = 0;
  std::jthread thread_;
};

}  // namespace opscope
