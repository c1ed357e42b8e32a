// LiteRT, which was called TensorFlow Lite.

#include "common/base/text.h"
#include "outside/runtimes/litert/parts.h"

namespace opscope::litert {
namespace {

bool has_loop(const SourceModel& model) {
  const auto is_loop = [](const tflite::Node& node) { return one_of(node.type, {"WHILE", "STABLEHLO_WHILE"}); };
  return std::ranges::any_of(model.tflite->subgraphs, [&](const tflite::Subgraph& subgraph) {
    return std::ranges::any_of(subgraph.nodes, is_loop);
  });
}

}  // namespace

Runtime descriptor() {
  return {.name = "litert",
          .title = "LiteRT",
          .running = Running{.formats = {&tflite_format},
                             .library = {.file = "libLiteRt.so",
                                         .python_package = "ai_edge_litert",
                                         .install = "pip install ai-edge-litert",
                                         .first_version = "2.2",
                                         .wheel = "ai-edge-litert"},
                             .free_text_settings = {"signature"},
                             .probe_slows_loading = true,
                             .may_run_forever = has_loop},
          .probe = ProbeSupport{.sees = "nodes, XNNPACK inside, layers, MACs; record: C, C++ and Python"},
          .dialects = own_dialects(),
          .layers = layer_matching(),
          .tuning = tuning(),
          .advice = advice(),
          .observing = observing()};
}

}  // namespace opscope::litert
