// What findings need to know about OpenVINO's nodes, and OpenVINO's wording of the fixes.

#include "outside/runtimes/openvino/parts.h"

namespace opscope::openvino {
namespace {

// A Reorder often changes only the element type, so it is no sign of a model that changes layouts.
OperatorTraits traits_of_node(std::string_view type) {
  return {.conversion = type == "FakeQuantize" ? Conversion::quantize : Conversion::unknown,
          .changes_layout = type == "Transpose"};
}

}  // namespace

Advice advice() {
  return {.traits_of = traits_of_node,
          .fixes = {.quantize_the_rest = "quantize {} too, with nncf.quantize() and without an ignored_scope",
                    .use_float32 = R"(config["INFERENCE_PRECISION_HINT"] = "f32")",
                    .call_of_model = "request.infer(inputs)"},
          .needs_spinning = true};
}

}  // namespace opscope::openvino
