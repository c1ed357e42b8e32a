// Reads a node's names, and the inputs of its call, through ONNX Runtime's API for custom operators.
#pragma once

#include "common/graph/onnx_operators.h"
#include "inside/runtimes/onnxruntime/api.h"

namespace opscope::onnxruntime {

// `get(buffer, &size)` is one of the API's string getters, which are called once for the size and once for the text.
std::string text(const Api& api, auto get) {
  size_t size = 0;
  if (!api.ok(get(nullptr, &size)) || size == 0) return {};
  std::string result(size, '\0');
  if (!api.ok(get(result.data(), &size))) return {};
  result.resize(size - 1);
  return result;
}

inline std::string type_of_node(const Api& api, const OrtKernelInfo* info) {
  return onnx::type_in_domain(
      text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetOperatorDomain(info, out, size); }),
      text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetOperatorType(info, out, size); }));
}

inline std::string input_name(const Api& api, const OrtKernelInfo* info, size_t position) {
  return text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetInputName(info, position, out, size); });
}

inline std::string output_name(const Api& api, const OrtKernelInfo* info, size_t position) {
  return text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetOutputName(info, position, out, size); });
}

struct TensorView {
  const OrtValue* value = nullptr;
  int type = 0;
  const int64_t* dims = nullptr;
  size_t rank = 0;
};

// Returns false for an input that is omitted, is not a tensor, or is a weight that the runtime has packed and freed.
inline bool view_input(const Api& api, const OrtKernelContext* context, size_t position, TensorView& view) {
  return api.ok(api.KernelContext_GetInput(context, position, &view.value)) && view.value != nullptr &&
         api.ok(api.GetTensorElementTypeAndShapeDataReference(view.value, &view.type, &view.dims, &view.rank));
}

// Null if the elements are in a device's memory.
inline const void* data_on_host(const Api& api, const TensorView& view) {
  constexpr int on_processor = 0;
  const OrtMemoryInfo* memory = nullptr;
  if (!api.ok(api.GetTensorMemoryInfo(view.value, &memory))) return nullptr;
  int device = -1;
  api.MemoryInfoGetDeviceType(memory, &device);
  const void* data = nullptr;
  return device == on_processor && api.ok(api.GetTensorData(view.value, &data)) ? data : nullptr;
}

}  // namespace opscope::onnxruntime
