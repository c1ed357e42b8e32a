#include "outside/jobs/doctor/remote_doctor.h"

#include <map>

#include "outside/targets/remote/send_model.h"

namespace opscope {
namespace {

Result<Diagnosis> diagnose_for_host(const DoctorPlan& plan, const JobOutput& /*output*/) { return diagnose(plan); }

}  // namespace

constexpr ServedJob served_doctor = {"doctor", run_decoded<DoctorPlan, diagnose_for_host>};

Result<Diagnosis> diagnose_on_target(const std::string& target, const std::string& runtime_library,
                                     const Progress& progress) {
  DoctorPlan plan = doctor_plan(runtime_library);
  if (target.empty()) return diagnose(plan);
  Connection connection(target, progress);
  TRY(connection.open());
  std::map<std::string, Error> unsent;  // by the runtime's name
  const auto runtimes = runnable_runtimes();
  for (size_t i = 0; i < runtimes.size(); ++i) {
    const auto library = send_runtime(connection, *runtimes[i], plan.libraries[i].value);
    if (library) {
      plan.libraries[i].value = *library;
      continue;
    }
    const ErrorId id = library.error().id;
    if (id == ErrorId::link_lost || id == ErrorId::interrupted || id == ErrorId::no_room)
      return tl::unexpected(library.error());
    unsent[plan.libraries[i].key] = library.error();
  }

  Diagnosis diagnosis = TRY(connection.run<Diagnosis>(served_doctor.name, plan, OnInterrupt::give_up));
  for (RuntimeHealth& health : diagnosis.runtimes) {
    if (std::string ours = connection.as_given(health.library); ours != health.library)
      health.library = "sent from " + ours;
    if (const auto error = unsent.find(health.name); error != unsent.end())
      health = {.name = health.name, .sees = health.sees, .problem = error->second.message, .fix = error->second.hint};
  }
  return diagnosis;
}

}  // namespace opscope
