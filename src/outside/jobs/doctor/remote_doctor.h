// `doctor` on a target. It tries the copy of each runtime that `run` would use there.
#pragma once

#include "outside/jobs/doctor/doctor.h"
#include "outside/targets/remote/server.h"

namespace opscope {

// Without a target, it examines this machine. `runtime_library` is --runtime-lib.
Result<Diagnosis> diagnose_on_target(const std::string& target, const std::string& runtime_library,
                                     const Progress& progress);

extern const ServedJob served_doctor;  // Its half on the target.

}  // namespace opscope
