// How PyTorch is told to leave a layer in float, for `compare --accuracy`.

#include "outside/runtimes/pytorch/parts.h"

namespace opscope::pytorch {
namespace {

std::string skip_modules(const FloatLayers& layers) {
  const bool multiplies = std::ranges::any_of(layers.reduced, has_macs, &AdvisedLayer::kind);
  std::vector<std::string> modules;
  for (const AdvisedLayer& layer : layers.reduced) {
    if (!layer.module.empty() && (has_macs(layer.kind) || !multiplies)) modules.push_back(layer.module);
  }
  if (modules.empty()) return "";
  if (is_float(layers.type))
    return fmt::format("call the modules {} on float32 inputs, under torch.autocast(device, enabled=False)",
                       python_list(modules));
  return fmt::format(
      "quantize_(model, config, filter_fn=lambda module, name: isinstance(module, torch.nn.Linear) and name not in {})",
      python_list(modules));
}

}  // namespace

Observing observing() { return {.leave_in_float = skip_modules}; }

}  // namespace opscope::pytorch
