#include "outside/measure/devices.h"

#include <fmt/ranges.h>
#include <sys/wait.h>

#include <cstring>

#include "common/base/text.h"
#include "common/base/variables.h"
#include "common/base/wire.h"
#include "outside/measure/installation.h"
#include "outside/measure/launch.h"

namespace opscope {
namespace {

// Builds the error for a device worker that died. `status` is the worker's wait status, from waitpid.
tl::unexpected<Error> fail_device_worker(const DeviceRequest& request, int status) {
  const std::string message =
      fmt::format("{} crashed ({})", request.question == DeviceQuestion::backends ? "a driver" : "CUPTI",
                  WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
  if (request.image || !request.availability.empty())
    return fail(ErrorId::bad_profile, message, "the image is cut or damaged, or is of another kind; save it again");
  return fail(ErrorId::no_device, message,
              "from 13.2 on, CUPTI needs a driver; without one: pip install nvidia-cuda-cupti==13.0.85");
}

}  // namespace

std::vector<Setting> device_environment(const Path& agent, const GpuOptions& gpu, Warnings& warnings) {
  std::vector<Setting> environment = {{gpu_metrics_variable, fmt::format("{}", fmt::join(gpu.metrics, ","))},
                                      {gpu_ranges_variable, gpu.of_ranges ? "1" : ""}};
  if (!contains(environment_variable(opencl_layers_variable), "libopscope"))
    environment.push_back(append_to_variable(opencl_layers_variable, agent));
  // Unlike OpenCL's list of layers, each of these variables can name only one library.
  for (const auto& [name, events] :
       {std::pair(cuda_injection_variable, "CUDA's calls and kernels"), {nvtx_injection_variable, "NVTX's ranges"}}) {
    if (const std::string tool = environment_variable(name); tool.empty() || contains(tool, "libopscope")) {
      environment.push_back({name, agent});
    } else {
      warnings.push_back(
          Warning{"other-profiler", fmt::format("{} go to the tool that {} names, not to opscope", events, name)});
    }
  }
  return environment;
}

Result<DeviceWorker> DeviceWorker::start(const std::string& cupti) {
  Process::Launch launch{words_to_start_on_system(TRY(worker_program("devices")))};
  if (!cupti.empty()) launch.environment.push_back({cupti_variable, std::filesystem::absolute(cupti)});
  return DeviceWorker(TRY(Process::start_with_channel(launch)));
}

Result<DeviceReply> DeviceWorker::ask(const DeviceRequest& request) {
  const auto message = send_message(process_.channel(), wire::encode(request)).and_then([&] {
    return receive_message(process_.channel());
  });
  if (!message) return fail_device_worker(request, process_.wait());
  DeviceReply reply = TRY(wire::decode<DeviceReply>(*message));
  if (reply.error) return tl::unexpected(*reply.error);
  return reply;
}

Result<DeviceReply> ask_about_devices(const DeviceRequest& request, const std::string& cupti) {
  return TRY(DeviceWorker::start(cupti)).ask(request);
}

}  // namespace opscope
