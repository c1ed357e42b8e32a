#include "outside/jobs/serve/serve.h"

#include "outside/jobs/doctor/remote_doctor.h"
#include "outside/jobs/tune/remote_tune.h"
#include "outside/targets/remote/remote_machine.h"
#include "outside/targets/remote/remote_run.h"

namespace opscope {

Result<> serve_job(std::span<char*> arguments) {
  const auto limit = arguments.size() == 2 ? parse_number<uint64_t>(arguments[1]) : std::nullopt;
  if (!limit) return fail(ErrorId::usage, "this command is only for opscope's own use", "see: opscope run --help");
  Store store(arguments[0], *limit);
  return serve_host(
      store, std::array{served_run, served_comparison, served_tuning, served_bench, served_machine, served_doctor});
}

}  // namespace opscope
