// The graph that OpenVINO compiled a model to, which it calls the runtime model. Traces store it as a ModelFile.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/tensor.h"

namespace opscope::openvino {

inline constexpr std::string_view runtime_name = "openvino";
inline constexpr std::string_view dialect_name = "openvino";

struct Node {
  std::string name;  // OpenVINO makes it unique.
  std::string type;
  std::string original_layers;  // The layers that OpenVINO remembers fusing into it, separated by commas.
  ElementType precision = ElementType::unknown;
  std::vector<uint32_t> producers;  // For each input, the node that writes it, which comes earlier.
  std::vector<NamedTensor> inputs;
  std::vector<NamedTensor> outputs;
  bool is_constant = false;  // It runs only once, as the model is compiled.
  bool is_view = false;      // It is a Concatenation or a Gather that shares memory, and so copies nothing.

  void fields(auto& field) {
    field(1, name), field(2, type), field(3, original_layers), field(4, precision), field(5, producers);
    field(6, inputs), field(7, outputs), field(8, is_constant), field(9, is_view);
  }
};

// Until a model has run, its free dimensions are negative. From then on, it has the shapes of its last run.
struct RuntimeGraph {
  std::string name;
  std::vector<Node> nodes;

  void fields(auto& field) { field(1, name), field(2, nodes); }
};

Result<RuntimeGraph> parse_runtime_graph(std::string_view xml);

// Decodes and checks a graph that wire::encode() wrote into a trace.
Result<RuntimeGraph> decode_runtime_graph(std::string_view bytes);

// Returns `ran` with only those sizes that every run has whose inputs have the same shapes. Any other size may depend
// on values or on the model's state. It is then that of `declared`, which is the same graph before its first run, and
// may be null.
RuntimeGraph with_repeatable_shapes(RuntimeGraph ran, const RuntimeGraph* declared);

bool has_fixed_shapes(const RuntimeGraph& graph);

}  // namespace opscope::openvino
