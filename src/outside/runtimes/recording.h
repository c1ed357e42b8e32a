// The part of a runtime's descriptor that says what its probe sees, and what the probe needs in a recorded program.
#pragma once

#include <string_view>
#include <vector>

#include "common/base/messages.h"
#include "common/base/warning.h"

namespace opscope {

struct RecordingSetup {
  bool names_modules = false;  // the user gave --modules
};

struct ProbeSupport {
  std::string_view sees;           // what the probe records, as `doctor` prints it
  bool has_static_header = false;  // include/opscope has a header for programs that link the runtime statically
  // Whether the probe supports `record --modules`, which turns calls of modules into runs.
  bool names_modules = false;
  bool uses_itt = false;  // the probe needs the agent to be the program's ITT collector

  // The variables that a recorded program needs for this probe. Null when it needs none.
  Result<std::vector<Setting>> (*environment)(const RecordingSetup& setup, Warnings& warnings) = nullptr;
};

}  // namespace opscope
