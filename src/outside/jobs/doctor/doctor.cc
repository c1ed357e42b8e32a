#include "outside/jobs/doctor/doctor.h"

#include <chrono>
#include <thread>

#include "common/tracefile/clock.h"
#include "common/tracefile/trace_file.h"
#include "outside/import/read_profile.h"
#include "outside/machine/load.h"
#include "outside/machine/machine.h"
#include "outside/measure/devices.h"
#include "outside/measure/worker.h"
#include "outside/targets/library_search.h"

namespace opscope {
namespace {

// The runtime that a --runtime-lib path is meant for: the one whose package or library is named last in the path. If
// none is named, it is the first runtime that loads a shared library.
const Runtime* runtime_named_by(const Path& path) {
  const auto runtimes = runnable_runtimes();
  const Runtime* named =
      *std::ranges::find(runtimes, WorkerKind::native, [](const Runtime* runtime) { return runtime->running->worker; });
  for (const Path& part : path) {
    for (const Runtime* runtime : runtimes) {
      const LibraryLocation& library = runtime->running->library;
      if (!library.file.empty() && !part.empty() &&
          (part == library.python_package || part.native().starts_with(library.file)))
        named = runtime;
    }
  }
  return named;
}

// Loads the runtime in a worker, with no model, and sees whether the probe attaches.
Result<> examine(const Runtime& runtime, const std::string& given, const Path& scratch, RuntimeHealth& health) {
  WorkerSpec spec = TRY(worker_for(runtime, given));
  health.library = spec.load.library;
  const auto file = TRY(tracefile::TraceFile::create(scratch, runtime.name));
  spec.trace = file.path();
  const Worker worker = TRY(Worker::start(spec));
  health.version = worker.loaded().version;
  const Trace trace = TRY(read_profile(file.path()));
  health.problem = refusal_of(trace, runtime.name);
  if (health.problem.empty()) {
    health.profiler = Profiler::probe;
  } else if (runtime.running->read_runtime_profile != nullptr) {
    health.profiler = Profiler::runtime;
  }
  return {};
}

}  // namespace

DoctorPlan doctor_plan(const std::string& runtime_library) {
  DoctorPlan plan;
  const Runtime* named = runtime_named_by(runtime_library);
  for (const Runtime* runtime : runnable_runtimes())
    plan.libraries.push_back({std::string(runtime->name), runtime == named ? runtime_library : ""});
  return plan;
}

Result<Diagnosis> diagnose(const DoctorPlan& plan) {
  const ScratchFolder scratch = TRY(ScratchFolder::create());
  Diagnosis diagnosis{describe_machine(),
                      tracefile::best_clock() == tracefile::Clock::counter ? "processor counter" : "clock_gettime"};
  const LoadMeter meter;
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  diagnosis.other_load = meter.other_load(0);
  for (const Runtime* runtime : runnable_runtimes()) {
    const std::string_view sees = runtime->probe ? runtime->probe->sees : "";
    RuntimeHealth& health =
        diagnosis.runtimes.emplace_back(RuntimeHealth{std::string(runtime->name), std::string(sees)});
    const auto given = std::ranges::find(plan.libraries, runtime->name, &Setting::key);
    const std::string library = given == plan.libraries.end() ? "" : given->value;
    if (const auto examined = examine(*runtime, library, scratch.path(), health); !examined) {
      health.problem = examined.error().message;
      health.fix = examined.error().hint;
    }
  }
  const auto devices = ask_about_devices({DeviceQuestion::backends});
  diagnosis.backends =
      devices ? devices->backends : std::vector<BackendState>{{.name = "devices", .problem = devices.error().message}};
  return diagnosis;
}

}  // namespace opscope
