#include "inside/runtimes/onnxruntime/node.h"

#include <algorithm>

#include "common/tracefile/recorder.h"

namespace opscope::onnxruntime {
namespace {

// `get(buffer, &size)` is one of the API's two-step string getters.
std::string text(const Api& api, auto get) {
  size_t size = 0;
  if (!api.ok(get(nullptr, &size)) || size == 0) return {};
  std::string result(size, '\0');
  if (!api.ok(get(result.data(), &size))) return {};
  result.resize(size - 1);
  return result;
}

struct TensorView {
  int type = 0;
  const int64_t* dims = nullptr;
  size_t rank = 0;
};

// False for an input that is left out, is not a tensor, or is a weight that was packed and freed.
bool view_input(const Api& api, const OrtKernelContext* context, size_t position, TensorView& view) {
  const OrtValue* value = nullptr;
  return api.ok(api.KernelContext_GetInput(context, position, &value)) && value != nullptr &&
         api.ok(api.GetTensorElementTypeAndShapeDataReference(value, &view.type, &view.dims, &view.rank));
}

}  // namespace

Node::Node(const Api& api, const OrtKernelInfo* info, uint32_t parent) {
  Site site{.name = text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetNodeName(info, out, size); }),
            .type = text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetOperatorType(info, out, size); }),
            .parent = parent};
  size_t count = 0;
  api.ok(api.KernelInfo_GetInputCount(info, &count));
  for (size_t i = 0; i < count; ++i) {
    site.inputs.push_back(
        text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetInputName(info, i, out, size); }));
    OrtTypeInfo* type = nullptr;
    if (!site.inputs.back().empty()) api.ok(api.KernelInfo_GetInputTypeInfo(info, i, &type));
    inputs_.push_back(api.take_tensor(type));
  }
  api.ok(api.KernelInfo_GetOutputCount(info, &count));
  for (size_t i = 0; i < count; ++i) {
    site.outputs.push_back(
        text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetOutputName(info, i, out, size); }));
    OrtTypeInfo* type = nullptr;
    if (!site.outputs.back().empty()) api.ok(api.KernelInfo_GetOutputTypeInfo(info, i, &type));
    Tensor declared = api.take_tensor(type);
    // An unknown rank looks like a scalar.
    outputs_.push_back(declared.known() && !declared.dims.empty() ? std::move(declared) : Tensor{});
  }
  if (site.name.empty()) site.name = site.outputs.empty() ? site.type : site.outputs[0];
  site_ = recorder::define(std::move(site));
}

bool Node::same_shapes(const Api& api, const OrtKernelContext* context) const {
  TensorView view;
  for (auto at = last_.begin(); at != last_.end(); at += 2 + at[1]) {
    if (!view_input(api, context, at[0], view) || static_cast<int64_t>(view.rank) != at[1]) return false;
    for (int64_t axis = 0; axis < at[1]; ++axis) {
      if (view.dims[axis] != at[2 + axis]) return false;
    }
  }
  return true;
}

void Node::look_up_shapes(const Api& api, const OrtKernelContext* context) {
  last_.clear();
  for (size_t position = 0; position < inputs_.size(); ++position) {
    TensorView view;
    if (!view_input(api, context, position, view)) continue;
    inputs_[position].type = static_cast<ElementType>(view.type);
    inputs_[position].dims.assign(view.dims, view.dims + view.rank);
    last_.insert(last_.end(), {static_cast<int64_t>(position), static_cast<int64_t>(view.rank)});
    last_.insert(last_.end(), view.dims, view.dims + view.rank);
  }
  uint32_t& id = known_[last_];
  if (id == 0) id = recorder::define(Shapes{.inputs = inputs_, .outputs = outputs_});
  shapes_ = id;
}

}  // namespace opscope::onnxruntime
