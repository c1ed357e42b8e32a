// The descriptor of OpenVINO, which runs its own IR, ONNX files and .tflite files on its CPU plugin.

#include "common/base/text.h"
#include "common/runtimes/openvino/runtime_graph.h"
#include "outside/runtimes/openvino/parts.h"

namespace opscope::openvino {
namespace {

bool has_loop(const SourceModel& model) {
  return std::ranges::count(model.graph.layers, "Loop", &Layer::type) != 0 ||
         (model.tflite && std::ranges::count(model.tflite->subgraphs[0].nodes, "WHILE", &tflite::Node::type) != 0);
}

}  // namespace

Runtime descriptor() {
  return {
      .name = "openvino",
      .title = "OpenVINO",
      .running =
          Running{.formats = {&ir_format, &onnx_format, &tflite_format},
                  .library = {.file = "libopenvino_c.so",
                              .python_package = "openvino",
                              .package_folder = "libs",
                              .install = "pip install openvino",
                              .first_version = "2025.0",
                              .plugins = {"libopenvino_intel_cpu_plugin", "libopenvino_arm_cpu_plugin",
                                          "libopenvino_ir_frontend", "libopenvino_onnx_frontend",
                                          "libopenvino_tensorflow_lite_frontend", "libtbbbind", "libtbbmalloc.so"},
                              .wheel = "openvino"},
                  .free_text_settings = {"CACHE_DIR"},
                  .full_precision_setting = "INFERENCE_PRECISION_HINT=f32",
                  .read_runtime_profile = read_counted_profile,
                  .probe_slows_loading = true,
                  .may_run_forever = has_loop},
      .probe = ProbeSupport{.sees = "nodes, layers, MACs, from 2026.4; record: C, C++ and Python", .uses_itt = true},
      .dialects = own_dialects(),
      .layers = layer_matching(),
      .tuning = tuning(),
      .advice = advice()};
}

}  // namespace opscope::openvino
