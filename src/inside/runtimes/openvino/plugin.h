// What the probe needs of OpenVINO's CPU plugin and of its C++ classes. Checked on 2025.3 to 2026.5.
#pragma once

#include "inside/probe/itt.h"
#include "inside/runtimes/openvino/serializer.h"

namespace opscope::openvino {

struct Request;  // ov::intel_cpu::SyncInferRequest, which runs every inference, asynchronous ones too

class Plugin {
 public:
  static bool is_for_cpu(const Library& library);
  static Result<Plugin> open(const Library& library);

  uintptr_t* infer_slot() const { return infer_slot_; }  // of the function void(Request*), in the class's vtable
  // Why the plugin's events will not name its nodes, or nothing if they will.
  std::string why_nodes_are_unseen() const;
  bool is_connected_to_itt() const { return itt::is_connected(core_); }  // It connects before it compiles a model.

  const Handle& compiled_model_of(const Request* request) const { return get_compiled_model_(request); }
  std::optional<std::vector<Dims>> input_shapes_of(const Request* request) const;
  // The graph of this thread's stream. It takes the graph's lock, so it must not be called during an inference.
  Result<RuntimeGraph> graph_of(const Handle& compiled_model) const;

 private:
  // ov::Output<const ov::Node>
  struct Port {
    Handle node;
    size_t index;
  };
  // The layout of ov::SoPtr, ov::Tensor and ov::CompiledModel: an object, and the library that must outlive it.
  struct Wrapped {
    Handle object;
    Handle library;
  };

  uintptr_t* infer_slot_ = nullptr;
  Library core_;         // libopenvino
  std::string version_;  // such as "2026.5.1"
  Serializer serializer_;
  const Handle& (*get_compiled_model_)(const Request*) = nullptr;
  const std::vector<Port>& (*get_inputs_)(const Request*) = nullptr;
  Wrapped (*get_tensor_)(const Request*, const Port&) = nullptr;
  const std::vector<size_t>& (*get_shape_)(const Wrapped* tensor) = nullptr;
  Handle (*get_runtime_model_)(const Wrapped* compiled_model) = nullptr;
};

}  // namespace opscope::openvino
