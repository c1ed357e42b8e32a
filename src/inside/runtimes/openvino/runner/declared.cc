#include "inside/runtimes/openvino/runner/declared.h"

#include "common/models/onnx_proto.h"
#include "common/models/tflite_reader.h"

namespace opscope::openvino {
namespace {

// OpenVINO runs a .tflite file's first subgraph.
std::vector<tflite::Value> tflite_values(std::string_view bytes, std::vector<int64_t> tflite::Subgraph::* list) {
  std::vector<tflite::Value> values;
  if (!tflite::is_model(bytes)) return values;
  const auto model = tflite::parse(bytes);
  if (!model) return values;
  for (const int64_t id : model->subgraphs[0].*list)
    values.push_back(id < 0 ? tflite::Value() : model->subgraphs[0].values[id]);
  return values;
}

void add_onnx_symbols(std::span<InputSpec> inputs, std::string_view bytes) try {
  using namespace onnx_proto;  // NOLINT(google-build-using-namespace)
  constexpr uint32_t name_of_dim = 2;
  for (const Bytes declared : repeated(single(bytes, model_field::graph), graph_field::input)) {
    const auto input = std::ranges::find(inputs, single(declared, value_info_field::name), &InputSpec::name);
    const Bytes tensor = single(single(declared, value_info_field::type), type_field::tensor);
    const auto dims = repeated(single(tensor, type_field::shape_of_tensor), type_field::dim_of_shape);
    if (input == inputs.end() || dims.size() != input->tensor.dims.size()) continue;
    for (const Bytes dim : dims) input->symbols.emplace_back(single(dim, name_of_dim));
  }
} catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch): it is no ONNX file, so it has no such names
}

}  // namespace

void add_declared_details(std::span<InputSpec> inputs, std::string_view model_bytes) {
  if (!tflite::is_model(model_bytes)) return add_onnx_symbols(inputs, model_bytes);
  const auto values = tflite_values(model_bytes, &tflite::Subgraph::inputs);
  for (size_t i = 0; values.size() == inputs.size() && i < inputs.size(); ++i) {
    inputs[i].quantization = values[i].quantization;
    if (values[i].tensor.dims.size() == inputs[i].tensor.dims.size()) inputs[i].default_dims = values[i].tensor.dims;
  }
}

std::vector<Quantization> output_quantization(std::string_view model_bytes) {
  std::vector<Quantization> all;
  for (const tflite::Value& output : tflite_values(model_bytes, &tflite::Subgraph::outputs))
    all.push_back(output.quantization);
  return all;
}

}  // namespace opscope::openvino
