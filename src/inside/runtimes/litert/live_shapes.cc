#include "inside/runtimes/litert/live_shapes.h"

namespace opscope::litert {

LiveShapes::LiveShapes(const tflite::Subgraph& declared, const LiveSubgraph& live)
    : declared_(&declared), live_(&live), so_far_(fingerprint_of(declared.inputs)) {}

recorder::Fingerprint LiveShapes::fingerprint_of(const std::vector<int64_t>& ids) const {
  recorder::Fingerprint fingerprint;
  for (const int64_t id : ids) {
    if (id < 0 || declared_->values[id].constant) continue;
    const auto sizes = live_->tensors[id].sizes();
    fingerprint.add(sizes.size());
    for (const int size : sizes) fingerprint.add(static_cast<uint64_t>(size));
  }
  return fingerprint;
}

std::vector<Tensor> LiveShapes::tensors(const std::vector<int64_t>& ids) const {
  std::vector<Tensor> result;
  for (const int64_t id : ids) result.push_back(id < 0 ? Tensor() : live_->tensors[id].describe());
  return result;
}

uint32_t LiveShapes::after_node(size_t index, uint32_t site) {
  if (live_ == nullptr) return 0;
  if (index >= declared_->nodes.size()) return after_delegate(site);
  const tflite::Node& node = declared_->nodes[index];
  const auto fingerprint = fingerprint_of(node.inputs).add(fingerprint_of(node.outputs).value()).add(site);
  so_far_.add(fingerprint.value());
  return recorder::intern(fingerprint,
                          [&] { return Shapes{.inputs = tensors(node.inputs), .outputs = tensors(node.outputs)}; });
}

uint32_t LiveShapes::after_delegate(uint32_t site) const {
  if (live_ == nullptr) return 0;
  return recorder::intern(recorder::Fingerprint(so_far_).add(site), [&] {
    // The subgraph's inputs are what `--by shape` names the call by.
    Shapes shapes{.inputs = tensors(declared_->inputs), .arguments = {{tflite::read_live_position}}};
    for (size_t id = 0; id < declared_->values.size(); ++id) {
      const LiveTensor& live = live_->tensors[id];
      const Tensor tensor = live.describe();
      if (tensor.dims != declared_->values[id].tensor.dims)
        shapes.arguments.push_back({tflite::position_of_sizes(id), tensor.dims});
      const int64_t count = product(tensor.dims).value_or(0);
      if (live.allocation != Allocation::computed_once || tensor.type != ElementType::int32 || live.data == nullptr ||
          count > tflite::most_integers)
        continue;
      const auto* integers = static_cast<const int32_t*>(live.data);
      shapes.arguments.push_back({tflite::position_of_integers(id), {integers, integers + count}});
    }
    return shapes;
  });
}

void LiveShapes::show_outputs(size_t index, uint32_t site, TensorObserver& observer) const {
  if (live_ == nullptr || index >= declared_->nodes.size()) return;
  TensorId id{site, observer.count_call(site)};
  for (const int64_t value : declared_->nodes[index].outputs) {
    if (value >= 0) {
      const LiveTensor& live = live_->tensors[value];
      const tflite::Value& listed = declared_->values[value];
      const Tensor tensor = live.describe();
      const bool is_computed_in_each_run = live.allocation == Allocation::in_arena ||
                                           live.allocation == Allocation::dynamic ||
                                           live.allocation == Allocation::custom;
      observer.show(
          {id, listed.name, is_float(tensor.type) ? Quantization() : listed.quantization, is_computed_in_each_run},
          {tensor.type, tensor.dims, live.data});
    }
    ++id.output;
  }
}

}  // namespace opscope::litert
