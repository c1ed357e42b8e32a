// The settings that `tune` tries on OpenVINO. It prints them as entries of the `config` that compile_model() takes.

#include "outside/runtimes/openvino/parts.h"

namespace opscope::openvino {
namespace {

// The default of each depends on the processor, so it is left unset.
std::vector<TunableSetting> tunable_settings(const TunedModel& /*model*/) {
  const std::vector<TunableValue> either = {{}, {"yes", "True", "true"}, {"no", "False", "false"}};
  return {{"inference_precision_hint", {{}, {"f32", "f32"}}, R"(config["INFERENCE_PRECISION_HINT"] = "{}")"},
          {"snippets_mode", {{"enable", "ENABLE"}, {"disable", "DISABLE"}}, R"(config["SNIPPETS_MODE"] = "{}")"},
          {"enable_cpu_pinning", either, R"(config["ENABLE_CPU_PINNING"] = {})"},
          {"enable_hyper_threading", {{}, {"yes", "True", "true"}}, R"(config["ENABLE_HYPER_THREADING"] = {})"}};
}

}  // namespace

TuningSupport tuning() {
  return {.set_threads = R"(config["INFERENCE_NUM_THREADS"] = {})", .settings = tunable_settings};
}

}  // namespace opscope::openvino
