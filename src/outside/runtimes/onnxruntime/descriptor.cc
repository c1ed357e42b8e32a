// The descriptor of ONNX Runtime, which runs ONNX files and their conversions to .ort.

#include "common/base/text.h"
#include "common/models/onnx_reader.h"
#include "outside/import/read_profile.h"
#include "outside/runtimes/onnxruntime/parts.h"
#include "outside/runtimes/onnxruntime/profile_edges.h"

namespace opscope::onnxruntime {
namespace {

SettingEffects effects_of(std::span<const Setting> settings) {
  std::string provider = "cpu";
  bool is_parallel = false;
  for (const auto& [key, value] : settings) {
    if (key == "provider") provider = lowercase(value);
    if (key == "execution_mode") is_parallel = contains(lowercase(value), "parallel");
  }
  const bool is_default = provider.starts_with("cpu");
  const bool is_probed = is_default || provider.starts_with("cuda");
  // Any other provider may have a thread pool of its own, whose size its options or its own default decide.
  return {.uses_device = !is_default && !provider.starts_with("xnnpack"),
          .has_other_threads = is_parallel || !is_default,
          .probe_blind_spot = is_probed ? "" : "the probe sees only the nodes of the CPU and CUDA providers"};
}

// The profile has no edges between its nodes, so they are taken from the model as the session rewrote it.
Result<Trace> read_runtime_profile(const Finished& finished) {
  Trace profile = TRY(read_profile(finished.runtime_profile));
  if (const auto rewritten = read_onnx(finished.executed_model)) add_edges(profile, *rewritten);
  return profile;
}

}  // namespace

Runtime descriptor() {
  return {.name = "onnxruntime",
          .title = "ONNX Runtime",
          .running = Running{.formats = {&onnx_format},
                             .library = {.file = "libonnxruntime.so",
                                         .python_package = "onnxruntime",
                                         .package_folder = "capi",
                                         .install = "pip install onnxruntime",
                                         .first_version = "1.19",
                                         .plugin_prefixes = {"libonnxruntime"},
                                         .wheel = "onnxruntime"},
                             .effects_of = effects_of,
                             .free_text_settings = {"custom_ops_library"},
                             .file_settings = {"custom_ops_library"},
                             .read_runtime_profile = read_runtime_profile},
          .probe = ProbeSupport{.sees = "nodes, layers, MACs; record: C, C++ and Python, from 1.24"},
          .dialects = own_dialects(),
          .layers = layer_matching(),
          .tuning = tuning(),
          .advice = advice(),
          .observing = observing()};
}

}  // namespace opscope::onnxruntime
