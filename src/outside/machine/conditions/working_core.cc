#include "outside/machine/conditions/working_core.h"

#include <vector>

#include "common/base/sysfs.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {
namespace {

struct ThreadState {
  bool is_running = false;
  uint64_t cpu_ticks = 0;
  std::optional<int> core;
};

// proc(5) numbers the fields from 1. The second is the thread's name in brackets, which may hold any character.
ThreadState state_of(const Path& thread) {
  const std::string text = read_text(thread / "stat");
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return {};
  const auto fields = split(std::string_view(text).substr(name_end + 2), ' ');
  const auto field = [&](size_t number) { return number - 3 < fields.size() ? fields[number - 3] : ""; };
  return {.is_running = field(3) == "R",
          .cpu_ticks = parse_number<uint64_t>(field(14)).value_or(0) + parse_number<uint64_t>(field(15)).value_or(0),
          .core = parse_number<int>(field(39))};
}

}  // namespace

// A process's own stat file sums over its threads, so the main thread's is quicker to read.
std::optional<int> last_core_of(pid_t process, const Path& root) {
  const std::string id = std::to_string(process);
  return state_of(root / "proc" / id / "task" / id).core;
}

std::optional<int> busiest_core_of(pid_t process, const Path& root) {
  constexpr size_t most_processes = 256;
  ThreadState busiest;
  std::vector<std::string> processes = {std::to_string(process)};
  for (size_t i = 0; i < processes.size() && i < most_processes; ++i) {
    for (const Path& thread : sysfs::entries(root / "proc" / processes[i] / "task")) {
      const ThreadState state = state_of(thread);
      if (state.is_running && state.cpu_ticks >= busiest.cpu_ticks) busiest = state;
      const std::string children = sysfs::read_line(thread / "children");
      for (const std::string_view child : split(children, ' ')) {
        if (!child.empty()) processes.emplace_back(child);
      }
    }
  }
  return busiest.core;
}

}  // namespace opscope
