// Watches the descendants of a recorded process, and names those that the agent is not recording.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "common/base/warning.h"

namespace opscope {

class UnrecordedProcesses {
 public:
  // A process is recorded if it has mapped the file `spool`.
  UnrecordedProcesses(pid_t root, int spool, bool is_attached);

  int64_t due_ns() const { return due_ns_; }
  void look_if_due();
  std::vector<pid_t> running() const;  // All that the latest look found, recorded or not.

  // Most processes that end at once are helpers such as ldconfig, so they are named only if `with_brief_ones` is set.
  Warnings warnings(bool with_brief_ones) const;

 private:
  // One program that a process has executed.
  struct Image {
    std::string auxiliary_vector;  // It holds addresses, so it changes with each exec.
    bool is_recorded = false;
    int64_t first_seen_ns = 0;
  };
  struct Unrecorded {
    std::string name;
    std::string cause;
    bool is_brief = true;
  };

  void look_at(pid_t process, Image& image);

  std::string spool_in_maps_;
  bool is_attached_;
  int64_t began_ns_;
  int64_t due_ns_;
  std::map<pid_t, Image> running_;
  std::map<std::pair<pid_t, std::string>, Unrecorded> unrecorded_;  // by process and auxiliary vector
};

}  // namespace opscope
