#include "inside/runtimes/onnxruntime/node.h"

#include <array>
#include <unordered_map>

#include "common/graph/cost.h"
#include "common/graph/onnx_operators.h"
#include "common/tracefile/intern.h"
#include "inside/probe/probe.h"
#include "inside/runtimes/onnxruntime/node_access.h"
#include "inside/runtimes/onnxruntime/sessions.h"

namespace opscope::onnxruntime {
namespace {

// Reads a string as text() does, but without allocating. The getter would allocate an error if the text did not fit, so
// it is then left out.
template <size_t capacity>
void read_text(const Api& api, FixedText<capacity>& into, auto get) {
  size_t size = 0;
  if (api.ok(get(nullptr, &size)) && size > 0 && size <= capacity && api.ok(get(into.bytes.data(), &size)))
    into.size = size - 1;
}

// Calls `visit` with each element of a small integer input. Returns false if the elements cannot be read, as when they
// are in a GPU's memory.
bool visit_integers(const Api& api, const OrtKernelContext* context, size_t position, auto visit) {
  constexpr int64_t most_elements = 4096;
  TensorView view;
  if (!view_input(api, context, position, view)) return false;
  const ElementType type = element_type_of(view.type);
  const int64_t count = product({view.dims, view.rank}).value_or(INT64_MAX);
  const void* data = data_on_host(api, view);
  if (data == nullptr || (type != ElementType::int32 && type != ElementType::int64) || count > most_elements)
    return false;
  for (int64_t i = 0; i < count; ++i)
    visit(type == ElementType::int32 ? static_cast<const int32_t*>(data)[i] : static_cast<const int64_t*>(data)[i]);
  return true;
}

Placement placement_of_built_in(const Kernel* kernel) {
  return computes_on_cpu(kernel) ? Placement::host : Placement::unknown;
}

// A forgotten Node is kept for reuse and never freed, because another thread may still be reading it through recent().
struct Nodes {
  std::unordered_map<const Kernel*, Node*> by_kernel;
  std::vector<Node*> spare;
};

Nodes& nodes() {
  static auto* all = new Nodes;
  return *all;
}

// Nodes that run one after another lie side by side, and so share pages.
void add_spare_nodes() {
  auto& block = *new std::array<Node, 64>;
  for (size_t i = block.size(); i-- > 0;) nodes().spare.push_back(&block[i]);
}

// A direct-mapped cache, which saves taking the lock and searching the map on most calls.
std::atomic<const Node*>& recent(const Kernel* kernel) {
  static constinit std::array<std::atomic<const Node*>, 1 << 14> cache{};
  return cache[(reinterpret_cast<uintptr_t>(kernel) * 0x9e3779b97f4a7c15) >> 50];
}

}  // namespace

void add_node(const Api& api, const Kernel* kernel, Position& position) {
  const OrtKernelInfo* info = kernel->info;
  auto& [name, type] = position.add_operator();
  read_text(api, name, [&](char* out, size_t* size) { return api.KernelInfo_GetNodeName(info, out, size); });
  read_text(api, type, [&](char* out, size_t* size) { return api.KernelInfo_GetOperatorType(info, out, size); });
  size_t outputs = 0;
  if (name.size == 0 && api.ok(api.KernelInfo_GetOutputCount(info, &outputs)) && outputs > 0)
    read_text(api, name, [&](char* out, size_t* size) { return api.KernelInfo_GetOutputName(info, 0, out, size); });
}

bool Node::belongs_to(const Kernel* kernel) const {
  return kernel_.load(std::memory_order_acquire) == kernel && !has_wrong_model();
}

const Node& Node::of(const Api& api, const Kernel* kernel, const OrtKernelContext* context, uint32_t parent,
                     bool is_cuda) {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local const Node* previous = nullptr;
  const Node* node = previous != nullptr ? previous->next_.load(std::memory_order_acquire) : nullptr;
  if (node == nullptr || !node->belongs_to(kernel)) [[unlikely]] {
    node = &look_up(api, kernel, context, parent, is_cuda);
    if (previous != nullptr) previous->next_.store(node, std::memory_order_release);
  }
  return *(previous = node);
}

const Node& Node::look_up(const Api& api, const Kernel* kernel, const OrtKernelContext* context, uint32_t parent,
                          bool is_cuda) {
  const Node* cached = recent(kernel).load(std::memory_order_acquire);
  if (cached != nullptr && cached->belongs_to(kernel)) return *cached;
  const auto lock = lock_probes();
  Node*& node = nodes().by_kernel[kernel];
  // Other threads may be using a node with the wrong model, so it is left as it is and never used again.
  if (node != nullptr && node->has_wrong_model()) std::exchange(node, nullptr)->kernel_ = nullptr;
  if (node == nullptr) {
    if (nodes().spare.empty()) add_spare_nodes();
    node = nodes().spare.back();
    nodes().spare.pop_back();
    node->describe(api, kernel->info, context, parent, is_cuda ? Placement::device : placement_of_built_in(kernel));
    node->kernel_ = kernel;
  }
  recent(kernel) = node;
  return *node;
}

bool Node::has_wrong_model() const {
  return this_threads_model != 0 ? this_threads_model != model_ : model_ == 0 && running_model() != 0;
}

void Node::forget(const Kernel* kernel) {
  const auto lock = lock_probes();
  const auto entry = nodes().by_kernel.extract(kernel);
  if (entry.empty()) return;
  entry.mapped()->kernel_ = nullptr;
  nodes().spare.push_back(entry.mapped());
}

void Node::describe(const Api& api, const OrtKernelInfo* info, const OrtKernelContext* context, uint32_t parent,
                    Placement placement) {
  visible_.clear();
  inputs_.clear();
  outputs_.clear();
  Site site{.name = text(api, [&](char* out, size_t* size) { return api.KernelInfo_GetNodeName(info, out, size); }),
            .type = type_of_node(api, info),
            .parent = parent,
            .model = running_model(),
            .dialect = std::string(dialects::onnx),
            .placement = placement};
  size_t count = 0;
  api.ok(api.KernelInfo_GetInputCount(info, &count));
  for (size_t i = 0; i < count; ++i) {
    site.inputs.push_back(input_name(api, info, i));
    OrtTypeInfo* type = nullptr;
    if (!site.inputs.back().empty()) api.ok(api.KernelInfo_GetInputTypeInfo(info, i, &type));
    inputs_.push_back(api.take_tensor(type));
    if (TensorView view; view_input(api, context, i, view)) visible_.push_back(static_cast<uint32_t>(i));
  }
  visible_count_ = static_cast<uint32_t>(visible_.size());
  std::copy_n(visible_.begin(), std::min(visible_.size(), first_visible_.size()), first_visible_.begin());
  sets_work_ = input_that_sets_work(site.type);
  if (sets_work_ && std::ranges::count(visible_, *sets_work_) == 0) sets_work_.reset();
  api.ok(api.KernelInfo_GetOutputCount(info, &count));
  for (size_t i = 0; i < count; ++i) {
    site.outputs.push_back(output_name(api, info, i));
    OrtTypeInfo* type = nullptr;
    if (!site.outputs.back().empty()) api.ok(api.KernelInfo_GetOutputTypeInfo(info, i, &type));
    Tensor declared = api.take_tensor(type);
    // The API describes an unknown rank in the same way as a scalar, so both count as unknown.
    outputs_.push_back(declared.known() && !declared.dims.empty() ? std::move(declared) : Tensor{});
  }
  if (site.name.empty()) site.name = site.outputs.empty() ? site.type : site.outputs[0];
  model_ = site.model;
  site_ = recorder::define(std::move(site));
}

Shapes Node::describe_call(const Api& api, const OrtKernelContext* context) const {
  Shapes shapes{.inputs = inputs_, .outputs = outputs_};
  for (const uint32_t position : visible_) {
    if (TensorView view; view_input(api, context, position, view))
      shapes.inputs[position] = {element_type_of(view.type), {view.dims, view.dims + view.rank}};
  }
  std::vector<int64_t> values;
  if (sets_work_ && visit_integers(api, context, *sets_work_, [&](int64_t value) { values.push_back(value); }))
    shapes.arguments.push_back({*sets_work_, std::move(values)});
  return shapes;
}

uint32_t Node::shapes(const Api& api, const OrtKernelContext* context) const {
  auto fingerprint = recorder::Fingerprint().add(~uint64_t{site_});
  TensorView view;
  for (const uint32_t position : visible()) {
    if (!view_input(api, context, position, view)) continue;
    fingerprint.add(view.rank);
    for (const int64_t size : std::span(view.dims, view.rank)) fingerprint.add(size);
  }
  if (sets_work_) [[unlikely]]
    visit_integers(api, context, *sets_work_, [&](int64_t value) { fingerprint.add(value); });
  const auto look_up = [&] {
    return SpanIds{site_, recorder::intern(fingerprint, [&] { return describe_call(api, context); })};
  };
  return last_ids_.get(fingerprint, look_up).shapes;
}

}  // namespace opscope::onnxruntime
