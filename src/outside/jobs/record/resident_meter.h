// Reads the resident memory of the recorded processes from time to time.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>

#include "outside/trace/memory_curve.h"

namespace opscope {

class ResidentMeter {
 public:
  ResidentMeter();

  int64_t due_ns() const { return due_ns_; }
  void sample_if_due(const std::vector<pid_t>& processes);
  std::vector<ResidentMemory> largest() const;

 private:
  struct Watched {
    MemoryCurve curve;
    int64_t peak_bytes = 0;
    std::optional<int64_t> peak_before_bytes;  // The kernel's figure at the first look, which covers unrecorded time.
  };

  int64_t began_ns_;
  int64_t due_ns_;
  std::map<pid_t, Watched> processes_;
};

}  // namespace opscope
