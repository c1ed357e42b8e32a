#include "outside/sampling/python_process.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/attach/refusals.h"

namespace opscope::sampling {

std::optional<pid_t> inner_id(pid_t thread, std::string_view field) {
  const std::string ids = status_field(thread, field);
  return parse_number<pid_t>(std::string_view(ids).substr(ids.rfind('\t') + 1));
}

// The state of a thread that has ended may stay in the interpreter's list, so searches take a small share of the time.
void PythonProcess::find_tasks() {
  const int64_t began_ns = now_ns();
  if (began_ns < search_due_ns_) return;
  tasks_.clear();
  for (const pid_t id : threads_of(process_)) tasks_[inner_id(id, "NSpid").value_or(id)].id = id;
  search_due_ns_ = now_ns() + 20 * (now_ns() - began_ns);
}

// The file says "running", or gives the number of the call that the thread sleeps in and then its arguments.
std::optional<Activity> PythonProcess::activity_of(Task& task) const {
  if (!task.system_call)
    task.system_call =
        Descriptor(open(fmt::format("/proc/{}/task/{}/syscall", process_, task.id).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 64> text{};
  if (pread(task.system_call.get(), text.data(), text.size() - 1, 0) <= 0) return std::nullopt;
  if (text[0] == 'r') return Activity::computing;
  char* rest = nullptr;
  const bool is_futex = std::strtol(text.data(), &rest, 10) == SYS_futex;
  return is_futex && frames_.is_part_of_the_interpreter_lock(std::strtoull(rest, nullptr, 16))
             ? Activity::waiting_for_lock
             : Activity::waiting;
}

void PythonProcess::sample(const std::function<void(pid_t, const CodeLocation&)>& visit) {
  for (const PythonFrames::Thread& thread : frames_.threads()) {
    if (thread.id > 0 && !tasks_.contains(thread.id)) find_tasks();
    const auto task = tasks_.find(thread.id);
    std::optional<CodeLocation> frame = task != tasks_.end() ? frames_.innermost_frame(thread) : std::nullopt;
    const std::optional<Activity> activity = frame ? activity_of(task->second) : std::nullopt;
    if (!frame || !activity) continue;
    frame->activity = *activity;
    // This is the name of the script with which the agent wraps a framework's modules.
    if (frame->activity == Activity::computing && frame->file_name() == "<opscope>")
      frame->activity = Activity::profiler;
    visit(task->second.id, *frame);
  }
}

}  // namespace opscope::sampling
