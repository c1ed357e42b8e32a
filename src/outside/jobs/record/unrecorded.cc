#include "outside/jobs/record/unrecorded.h"

#include <elf.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <cstring>
#include <ranges>

#include "common/base/sysfs.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tracefile/recorder.h"

namespace opscope {
namespace {

constexpr int64_t brief_ns = 100 * millisecond_ns;
constexpr size_t most_unrecorded = 1000;
constexpr size_t most_named = 4;

Path file_of(pid_t process, std::string_view name) { return fmt::format("/proc/{}/{}", process, name); }

uint64_t auxiliary_value(std::string_view vector, uint64_t type) {
  for (std::array<uint64_t, 2> entry{}; vector.size() >= sizeof entry; vector.remove_prefix(sizeof entry)) {
    std::memcpy(entry.data(), vector.data(), sizeof entry);
    if (entry[0] == type) return entry[1];
  }
  return 0;
}

// A cause that holds from the moment of exec. Without one, the loader may simply not have come to the agent yet.
std::string certain_cause(pid_t process, std::string_view auxiliary_vector) {
  if (auxiliary_value(auxiliary_vector, AT_SECURE) != 0)
    return "it is setuid or has capabilities, so it ignores LD_PRELOAD";
  if (auxiliary_value(auxiliary_vector, AT_BASE) == 0 && !contains(sysfs::read_line(file_of(process, "comm")), "ld-"))
    return "it is statically linked";
  const std::string environment = read_text(file_of(process, "environ"));
  const bool has_variables = contains(environment, recorder::trace_variable) && contains(environment, "libopscope");
  // The environment of a process that is ending reads as empty too.
  if (has_variables || sysfs::read_line(file_of(process, "cmdline")).empty()) return {};
  return "it was started without LD_PRELOAD and OPSCOPE_TRACE in its environment";
}

std::string likely_cause(std::string_view maps) {
  if (maps.empty()) return "it is setuid, so opscope can neither enter nor inspect it";
  if (!contains(maps, "libopscope"))
    return "it could not load libopscope: it has another root, C library or architecture, or too low a limit of memory";
  return "it could not open the trace: it has another root or /tmp, or too low a limit of descriptors or memory";
}

}  // namespace

UnrecordedProcesses::UnrecordedProcesses(pid_t root, int spool, bool is_attached)
    : is_attached_(is_attached), began_ns_(now_ns()), due_ns_(began_ns_), running_{{root, {}}} {
  struct stat status{};
  fstat(spool, &status);
  // The device is left out, because on an overlay it is not the one that stat gives.
  spool_in_maps_ = fmt::format(" {} ", status.st_ino);
}

void UnrecordedProcesses::look_at(pid_t process, Image& image) {
  const std::string vector = read_text(file_of(process, "auxv"));
  if (image.first_seen_ns == 0 || (!vector.empty() && vector != image.auxiliary_vector))
    image = {vector, false, now_ns()};
  if (image.is_recorded) return;
  const std::string maps = read_text(file_of(process, "maps"));
  const std::string name = sysfs::read_line(file_of(process, "comm"));
  image.is_recorded = contains(maps, spool_in_maps_);
  if (image.is_recorded) unrecorded_.erase({process, vector});
  const bool has_ended = sysfs::read_line(file_of(process, "cmdline")).empty();
  if (image.is_recorded || has_ended || read_text(file_of(process, "auxv")) != vector) return;

  const bool is_brief = now_ns() - image.first_seen_ns < brief_ns;
  std::string cause = vector.empty() ? "" : certain_cause(process, vector);
  if (is_attached_)
    cause = "--pid records one process and what it forks afterwards; attach to the one that runs the model";
  if (cause.empty() && !is_brief) cause = likely_cause(maps);
  if (!cause.empty() && unrecorded_.size() < most_unrecorded) unrecorded_[{process, vector}] = {name, cause, is_brief};
}

void UnrecordedProcesses::look_if_due() {
  const int64_t start_ns = now_ns();
  if (start_ns < due_ns_) return;
  // A process whose parent has ended is nobody's descendant any more, so all that were seen before are looked at.
  std::vector<pid_t> unvisited;
  for (const auto& [process, image] : running_) unvisited.push_back(process);
  while (!unvisited.empty()) {
    const pid_t process = unvisited.back();
    unvisited.pop_back();
    const std::vector<Path> threads = sysfs::entries(file_of(process, "task"));
    if (threads.empty()) {
      running_.erase(process);
      continue;
    }
    look_at(process, running_[process]);
    for (const Path& thread : threads) {
      const std::string children = sysfs::read_line(thread / "children");
      for (const std::string_view word : split(children, ' ')) {
        if (const auto child = parse_number<pid_t>(word); child && running_.try_emplace(*child).second)
          unvisited.push_back(*child);
      }
    }
  }
  // Most programs start their processes early, so the looks are frequent at first.
  const int64_t end_ns = now_ns();
  const int64_t interval_ns = std::clamp((end_ns - began_ns_) / 8, millisecond_ns, 250 * millisecond_ns);
  due_ns_ = end_ns + std::max(interval_ns, std::min(100 * (end_ns - start_ns), end_ns - began_ns_));
}

std::vector<pid_t> UnrecordedProcesses::running() const {
  const auto ids = std::views::keys(running_);
  return {ids.begin(), ids.end()};
}

Warnings UnrecordedProcesses::warnings(bool with_brief_ones) const {
  std::map<std::string, std::vector<std::string>> names_by_cause;
  for (const auto& [key, process] : unrecorded_) {
    if (with_brief_ones || !process.is_brief)
      names_by_cause[process.cause].push_back(fmt::format("{} ({})", process.name, key.first));
  }
  Warnings warnings;
  for (auto& [cause, names] : names_by_cause) {
    const size_t count = names.size();
    if (count > most_named + 1) {
      names.resize(most_named);
      names.push_back(fmt::format("and {} more", count - most_named));
    }
    warnings.push_back(
        Warning{"process-not-recorded", fmt::format("not recorded: {}; {}", fmt::join(names, ", "), cause)});
  }
  return warnings;
}

}  // namespace opscope
