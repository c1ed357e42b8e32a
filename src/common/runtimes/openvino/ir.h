// Reads OpenVINO's XML, in which it writes both a model (the IR) and the graph that it compiled a model to.
#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/graph/graph.h"

namespace opscope::openvino {

struct Ir {
  std::string name;
  // Inputs, constants and outputs are layers too. Each attribute is text. The layers are in the file's order, and the
  // bodies of If and Loop are left out.
  Graph graph;
  std::vector<std::string> input_names;  // An input may have several.
  int64_t weights_bytes = 0;             // How long the .bin file must be for the constants of `graph`.
};

bool begins_as_ir(std::string_view bytes);

Result<Ir> parse_ir(std::string_view xml);

// Reads any of OpenVINO's spellings, such as "FP32" and "f32".
ElementType element_type_named(std::string_view name);

}  // namespace opscope::openvino
