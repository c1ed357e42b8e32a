// ggml, the tensor library of llama.cpp. `run` drives it through llama.cpp.

#include <algorithm>

#include "outside/runtimes/ggml/parts.h"

namespace opscope::ggml {
namespace {

// A large model is split into NAME-00001-of-00003.gguf, and so on.
std::vector<Path> parts_of_model(const std::string& model) {
  std::vector<Path> files = {model};
  const size_t first = model.rfind("-00001-of-");
  for (int part = 2; first != std::string::npos; ++part) {
    const Path file = std::string(model).replace(first, 6, fmt::format("-{:05}", part));
    if (std::error_code ignored; !std::filesystem::exists(file, ignored)) break;
    files.push_back(file);
  }
  return files;
}

constexpr ModelFormat gguf_format = {
    .plural = ".gguf files",
    .spelling = ".gguf",
    .claims = [](const std::string&, std::string_view bytes) { return bytes.size() >= 8 && bytes.starts_with("GGUF"); },
    .files = parts_of_model};

// Leaves `uses_device` unset, because only the worker knows whether this build of llama.cpp has a GPU. The worker
// reports that in Finished::used_device.
SettingEffects effects_of(std::span<const Setting> settings) {
  return {.has_other_threads = std::ranges::any_of(
              settings, [](const Setting& setting) { return setting.key == "gpu_layers" && setting.value != "0"; })};
}

}  // namespace

Runtime descriptor() {
  return {.name = "ggml",
          .title = "ggml",
          .running = Running{.formats = {&gguf_format},
                             .library = {.file = "libllama.so",
                                         .python_package = "llama_cpp",
                                         .package_folder = "lib",
                                         .install = "conda install -c conda-forge llama.cpp",
                                         .plugin_prefixes = {"libggml", "libmkl_"},
                                         .plugin_folders = {".", "../bin", "ggml"}},
                             .effects_of = effects_of},
          .probe = ProbeSupport{.sees = "nodes, blocks, phases, MACs; record: shared libraries"},
          .dialects = own_dialects(),
          .layers = layer_matching(),
          .tuning = tuning(),
          .advice = advice()};
}

}  // namespace opscope::ggml
