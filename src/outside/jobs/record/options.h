// What the user has asked `record` for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outside/measure/devices.h"

namespace opscope {

inline constexpr uint64_t default_flight_bytes = 256 << 20;
inline constexpr uint64_t least_flight_bytes = 1 << 20;

struct RecordOptions {
  std::vector<std::string> command;
  std::optional<int> process;  // with --pid, instead of a command
  Path output = "opscope.trace";
  std::optional<uint64_t> max_bytes;
  int64_t delay_ns = 0;
  std::optional<int64_t> duration_ns;
  std::optional<int64_t> last_ns;  // the window of a flight recorder
  bool modules = false;
  bool samples_code = false;
  bool logs_allocations = false;
  GpuOptions gpu;
};

}  // namespace opscope
