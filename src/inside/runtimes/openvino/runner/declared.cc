#include "inside/runtimes/openvino/runner/declared.h"

#include "common/models/onnx_proto.h"
#include "common/models/tflite_reader.h"
#include "common/runtimes/openvino/ir.h"

namespace opscope::openvino {
namespace {

// OpenVINO runs the first subgraph, and knows nothing of signatures.
DeclaredModel declared_in_tflite(std::string_view bytes) {
  const auto model = tflite::parse(bytes);
  if (!model) return {};
  const tflite::Subgraph& subgraph = model->subgraphs[0];
  const auto list = [&](const std::vector<int64_t>& ids) {
    std::vector<DeclaredTensor> tensors;
    for (const int64_t id : ids) {
      if (id < 0) continue;
      const tflite::Value& value = subgraph.values[id];
      tensors.push_back({value.name, {}, value.tensor.dims, value.quantization});
    }
    return tensors;
  };
  return {list(subgraph.inputs), list(subgraph.outputs)};
}

DeclaredModel declared_in_ir(std::string_view bytes) {
  DeclaredModel declared;
  if (const auto ir = parse_ir(bytes)) {
    for (std::string& name : ir->graph.names(ir->graph.inputs)) declared.inputs.push_back({std::move(name)});
  }
  return declared;
}

std::vector<DeclaredTensor> onnx_tensors(std::string_view graph, uint32_t list) {
  namespace proto = onnx_proto;
  constexpr uint32_t name_of_dim = 2;
  std::vector<DeclaredTensor> tensors;
  for (const proto::Bytes value : proto::repeated(graph, list)) {
    DeclaredTensor& tensor = tensors.emplace_back();
    tensor.name = proto::single(value, proto::value_info_field::name);
    const proto::Bytes type =
        proto::single(proto::single(value, proto::value_info_field::type), proto::type_field::tensor);
    for (const proto::Bytes dim :
         proto::repeated(proto::single(type, proto::type_field::shape_of_tensor), proto::type_field::dim_of_shape))
      tensor.symbols.emplace_back(proto::single(dim, name_of_dim));
  }
  return tensors;
}

DeclaredModel declared_in_onnx(std::string_view bytes) try {
  const std::string_view graph = onnx_proto::single(bytes, onnx_proto::model_field::graph);
  return {onnx_tensors(graph, onnx_proto::graph_field::input), onnx_tensors(graph, onnx_proto::graph_field::output)};
} catch (const protozero::exception&) {
  return {};
}

}  // namespace

DeclaredModel read_declared(std::string_view model_bytes) {
  if (tflite::is_model(model_bytes)) return declared_in_tflite(model_bytes);
  return begins_as_ir(model_bytes) ? declared_in_ir(model_bytes) : declared_in_onnx(model_bytes);
}

}  // namespace opscope::openvino
