// How `compare --accuracy` observes LiteRT, and how its converter is told to leave a layer in float.

#include "outside/runtimes/litert/parts.h"

namespace opscope::litert {
namespace {

// The converter knows a node by the name of its output.
std::string deny_nodes(const FloatLayers& layers) {
  std::vector<std::string> outputs;
  for (const AdvisedLayer& layer : layers.original.empty() ? layers.reduced : layers.original) {
    if (layer.kind != Kind::quantize && !layer.output.empty()) outputs.push_back(layer.output);
  }
  return fmt::format("tf.lite.experimental.QuantizationDebugOptions(denylisted_nodes={})", python_list(outputs));
}

}  // namespace

// A delegate keeps the tensors between its operators to itself.
Observing observing() { return {.settings = {{"delegate", "none"}}, .leave_in_float = deny_nodes}; }

}  // namespace opscope::litert
