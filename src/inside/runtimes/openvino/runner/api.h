// The part of OpenVINO's C API that the runner calls. It is looked up at run time, so the build needs no OpenVINO.
#pragma once

#include <string>

#include "common/base/result.h"
#include "common/base/tensor.h"
#include "inside/runtimes/openvino/serializer.h"

namespace opscope::openvino {

struct Core;
struct CompiledModel;
struct InferRequest;
struct Port;
struct OvTensor;

// ov_model_t. The header keeps it opaque, and it has had this one member since the API began.
struct Model {
  Handle object;
};

struct Version {
  const char* build;
  const char* description;
};

struct Shape {
  int64_t rank;
  int64_t* dims;
};

struct Dimension {
  int64_t min;
  int64_t max;
};

struct PartialShape {
  Dimension rank;
  Dimension* dims;
};

struct ProfilingInfo {
  int status;
  int64_t real_time_us;  // the mean of all runs so far, rounded down
  int64_t cpu_time_us;
  const char* node_name;
  const char* exec_type;
  const char* node_type;
};

struct ProfilingList {
  ProfilingInfo* nodes;
  size_t size;
};

using Status = int;  // 0 is success.

// Each function's name without "ov_", its result and its parameters.
#define OPSCOPE_OPENVINO_FUNCTIONS(X)                                                                 \
  X(get_last_err_msg, const char*, )                                                                  \
  X(get_openvino_version, Status, Version*)                                                           \
  X(core_create, Status, Core**)                                                                      \
  X(core_set_property, Status, const Core*, const char* device, ...)                                  \
  X(core_get_property, Status, const Core*, const char* device, const char* key, char** value)        \
  X(core_read_model, Status, const Core*, const char* path, const char* weights, Model**)             \
  X(core_compile_model, Status, const Core*, const Model*, const char*, size_t, CompiledModel**, ...) \
  X(model_free, void, Model*)                                                                         \
  X(compiled_model_get_property, Status, const CompiledModel*, const char* key, char** value)         \
  X(compiled_model_get_runtime_model, Status, const CompiledModel*, Model**)                          \
  X(compiled_model_inputs_size, Status, const CompiledModel*, size_t*)                                \
  X(compiled_model_outputs_size, Status, const CompiledModel*, size_t*)                               \
  X(compiled_model_input_by_index, Status, const CompiledModel*, size_t, Port**)                      \
  X(compiled_model_output_by_index, Status, const CompiledModel*, size_t, Port**)                     \
  X(compiled_model_input_by_name, Status, const CompiledModel*, const char*, Port**)                  \
  X(compiled_model_output_by_name, Status, const CompiledModel*, const char*, Port**)                 \
  X(compiled_model_create_infer_request, Status, const CompiledModel*, InferRequest**)                \
  X(port_get_any_name, Status, const Port*, char**)                                                   \
  X(port_get_partial_shape, Status, const Port*, PartialShape*)                                       \
  X(port_get_element_type, Status, const Port*, int*)                                                 \
  X(tensor_create_from_host_ptr, Status, int type, Shape, void* data, OvTensor**)                     \
  X(tensor_get_shape, Status, const OvTensor*, Shape*)                                                \
  X(tensor_get_element_type, Status, const OvTensor*, int*)                                           \
  X(tensor_data, Status, const OvTensor*, void**)                                                     \
  X(tensor_free, void, OvTensor*)                                                                     \
  X(shape_free, Status, Shape*)                                                                       \
  X(infer_request_set_input_tensor_by_index, Status, InferRequest*, size_t, const OvTensor*)          \
  X(infer_request_get_output_tensor_by_index, Status, const InferRequest*, size_t, OvTensor**)        \
  X(infer_request_infer, Status, InferRequest*)                                                       \
  X(infer_request_get_profiling_info, Status, const InferRequest*, ProfilingList*)                    \
  X(profiling_info_list_free, void, ProfilingList*)

struct Api {
#define OPSCOPE_DECLARE(name, Returned, ...) \
  Returned (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
  OPSCOPE_OPENVINO_FUNCTIONS(OPSCOPE_DECLARE)
#undef OPSCOPE_DECLARE
  Serializer serializer;
  std::string version;  // such as "2026.5.1"

  static Result<Api> open(const std::string& library);

  // Turns a failure into an error with OpenVINO's own words.
  Result<> check(Status status) const;

  Result<RuntimeGraph> graph_of(const CompiledModel* compiled) const;
};

// Convert to and from ov_element_type_e.
ElementType element_type_of(int code);
int code_of(ElementType type);

}  // namespace opscope::openvino
