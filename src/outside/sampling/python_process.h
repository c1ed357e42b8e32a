// Samples what each thread of one Python process is doing.
#pragma once

#include <functional>

#include "outside/sampling/python_frames.h"

namespace opscope::sampling {

// The id that a thread, with the field "NSpid", or its process, with "NStgid", has in its own PID namespace.
std::optional<pid_t> inner_id(pid_t thread, std::string_view field);

class PythonProcess {
 public:
  PythonProcess(pid_t process, PythonFrames frames) : process_(process), frames_(std::move(frames)) {}

  // Calls `visit` with each thread's id, as opscope sees it, and with its innermost frame.
  void sample(const std::function<void(pid_t, const CodeLocation&)>& visit);

 private:
  struct Task {
    pid_t id = 0;
    Descriptor system_call;  // Its file in /proc, which is opened once it runs Python.
  };

  void find_tasks();
  std::optional<Activity> activity_of(Task& task) const;

  pid_t process_;
  PythonFrames frames_;
  std::map<pid_t, Task> tasks_;  // by inner id
  int64_t search_due_ns_ = 0;
};

}  // namespace opscope::sampling
