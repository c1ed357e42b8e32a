// What this installation can do on this machine, found by trying it.
#pragma once

#include <string>
#include <vector>

#include "common/base/gpu_metrics.h"
#include "common/tracefile/records.h"

namespace opscope {

struct RuntimeHealth {
  std::string name;
  std::string sees;                  // what its probe can see
  std::string library;               // empty when it is embedded or was not found
  std::string version;               // empty when it cannot be loaded
  std::optional<Profiler> profiler;  // the one that `run` would use; absent when it cannot be profiled
  std::string problem;               // why it cannot be loaded, or why the probe cannot attach
  std::string fix;

  void fields(auto& field) {
    field(1, name), field(2, sees), field(3, library), field(4, version), field(5, profiler), field(6, problem);
    field(7, fix);
  }
};

struct Diagnosis {
  Machine machine;
  std::string clock;                 // the clock that times spans
  std::optional<double> other_load;  // the share of the cores that other programs are using
  std::vector<RuntimeHealth> runtimes;
  std::vector<BackendState> backends;

  void fields(auto& field) {
    field(1, machine), field(2, clock), field(3, other_load), field(4, runtimes), field(5, backends);
  }
};

struct DoctorPlan {
  // One for each runtime that can run models, in order: its name, and the path of its library if one was given.
  std::vector<Setting> libraries;

  void fields(auto& field) { field(1, libraries); }
};

// `runtime_library` is --runtime-lib. It goes to the runtime that its path names.
DoctorPlan doctor_plan(const std::string& runtime_library);

Result<Diagnosis> diagnose(const DoctorPlan& plan);

}  // namespace opscope
