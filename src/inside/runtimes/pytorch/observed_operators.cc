#include "inside/runtimes/pytorch/observed_operators.h"

#include <map>
#include <set>

#include "common/base/text.h"
#include "common/graph/torch_operators.h"
#include "inside/probe/observing.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/pytorch/operator_ids.h"

namespace opscope::pytorch {
namespace {

// An at::Tensor is one pointer, so the address of a Value's payload serves as a tensor.
struct TensorFunctions {
  const char* (*name_of)(const RecordFunction&);
  size_t (*count_outputs)(const RecordFunction&);
  int (*get_device_type)(const void* tensor, int32_t* type);
  int (*get_data)(const void* tensor, void** data);
  double (*get_scale)(const void* tensor);
  int64_t (*get_zero_point)(const void* tensor);
};

constinit TensorFunctions tensor_functions{};

// The sites of the calls that are open. Only the observed thread uses it.
std::set<uint32_t>& open_sites() {
  static auto* all = new std::set<uint32_t>;
  return *all;
}

// For each storage that has been seen, whether an operator made it. The others are weights, state and inputs.
std::map<const void*, bool>& made_storages() {
  static auto* all = new std::map<const void*, bool>;
  return *all;
}

struct OpenCall final : Context {
  TensorId id;
  bool only_moves_data = false;
  // The memory of its first input, unless it works in place. Some operators return that input unchanged.
  const void* input_data = nullptr;
};

// Null unless the tensor's elements lie in the host's memory with no gap and no repeat. `dims` receives its sizes in
// the order of that memory.
void* dense_data(const Value& value, Dims& dims) {
  if (!value.is_tensor()) return nullptr;
  const TensorFields& fields = found_layout()->fields(value);
  if (!fields.tensor().known() || fields.elements == 0) return nullptr;
  const auto sizes = fields.sizes();
  const auto strides = fields.strides();
  // The stride of an axis of size 1 means nothing, so such an axis keeps its place.
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] > 1) axes.push_back(axis);
  }
  const std::vector<size_t> places = axes;
  std::ranges::sort(axes, std::greater(), [&](size_t axis) { return strides[axis]; });
  dims.assign(sizes.begin(), sizes.end());
  int64_t dense_stride = 1;
  for (size_t i = axes.size(); i-- > 0;) {
    if (strides[axes[i]] != dense_stride) return nullptr;
    dense_stride *= dims[places[i]] = sizes[axes[i]];
  }
  constexpr int32_t cpu = 0;
  int32_t device = -1;
  void* data = nullptr;
  return tensor_functions.get_device_type(&value.payload, &device) == 0 && device == cpu &&
                 tensor_functions.get_data(&value.payload, &data) == 0
             ? data
             : nullptr;
}

Quantization quantization_of_tensor(const Value& tensor) {
  constexpr uint16_t qint8 = 12, quint8 = 13;
  const uint16_t type = found_layout()->fields(tensor).scalar_type;
  if ((type != qint8 && type != quint8) || tensor_functions.get_scale == nullptr ||
      tensor_functions.get_zero_point == nullptr)
    return {};
  try {
    return {tensor_functions.get_scale(&tensor.payload),
            static_cast<double>(tensor_functions.get_zero_point(&tensor.payload))};
  } catch (...) {  // It has a scale for each channel.
    return {};
  }
}

std::vector<const void*> tensors_among(std::span<const Value> values) {
  std::vector<const void*> tensors;
  for (const Value& value : values) {
    if (value.is_tensor() && found_layout()->fields(value).elements > 0)
      tensors.push_back(reinterpret_cast<const void*>(value.payload));
  }
  return tensors;
}

std::unique_ptr<Context> start_observed(const RecordFunction& call) {
  if (tensor_observer == nullptr || hides_operators) return nullptr;
  const std::string_view name = tensor_functions.name_of(call);
  if (!contains(name, "::")) return nullptr;
  const uint32_t site = site_of_operator(name);
  if (!open_sites().insert(site).second) return nullptr;
  auto observed = std::make_unique<OpenCall>();
  observed->id = {site, tensor_observer->count_call(site)};
  const Kind kind = torch::kind_of(name);
  observed->only_moves_data = (kind == Kind::layout || kind == Kind::shape) && !name.ends_with("cat");
  const auto inputs = found_layout()->inputs(call);
  if (Dims dims; !inputs.empty() && !name.ends_with('_')) observed->input_data = dense_data(inputs[0], dims);
  // Only ATen's own operators are known to take nothing else that looks like a list.
  std::vector<Value> operands;
  for (const Value& input : inputs) {
    const auto values = input.is_list() && name.starts_with("aten::") ? input.elements() : std::span(&input, 1);
    operands.insert(operands.end(), values.begin(), values.end());
  }
  // An inner call may get a result that its caller is still making. A single number is often a passing copy.
  for (const Value& operand : open_sites().size() == 1 ? operands : std::vector<Value>()) {
    if (operand.is_tensor() && found_layout()->fields(operand).elements > 1)
      made_storages().try_emplace(Layout::storage_of(operand), false);
  }
  tensor_observer->enter_call(observed->id, tensors_among(operands));
  return observed;
}

void end_observed(const RecordFunction& call, Context* context) {
  if (context == nullptr) return;
  auto& ended = *static_cast<OpenCall*>(context);
  open_sites().erase(ended.id.site);
  const Scoped hidden(hides_operators, true);  // Reading a tensor's scale calls an operator.
  // An interpreter's call gives its whole stack, which ends with the outputs.
  const auto stack = found_layout()->outputs(call);
  const auto outputs = stack.last(std::min(stack.size(), tensor_functions.count_outputs(call)));
  tensor_observer->leave_call(tensors_among(outputs));
  for (const Value& output : outputs) {
    Dims dims;
    const bool was_made =
        output.is_tensor() && made_storages().try_emplace(Layout::storage_of(output), true).first->second;
    if (void* data = dense_data(output, dims)) {
      tensor_observer->show({ended.id, "", quantization_of_tensor(output),
                             was_made && !ended.only_moves_data && !dims.empty() && data != ended.input_data},
                            {found_layout()->fields(output).tensor().type, dims, data});
    }
    ++ended.id.output;
  }
}

}  // namespace

Callback observing_callback(const Library& library, const char* (*name_of)(const RecordFunction&)) {
  tensor_functions = {name_of,
                      library.find<size_t(const RecordFunction&)>("_ZNK2at14RecordFunction11num_outputsEv"),
                      library.find<int(const void*, int32_t*)>("aoti_torch_get_device_type"),
                      library.find<int(const void*, void**)>("aoti_torch_get_data_ptr"),
                      library.find<double(const void*)>("_ZN2at4_ops7q_scale4callERKNS_6TensorE"),
                      library.find<int64_t(const void*)>("_ZN2at4_ops12q_zero_point4callERKNS_6TensorE")};
  Callback callback{.start = start_observed, .end = end_observed, .needs_inputs = true, .needs_outputs = true};
  constexpr size_t operator_scope = 0;
  callback.scopes[operator_scope] = tensor_functions.count_outputs != nullptr &&
                                    tensor_functions.get_device_type != nullptr && tensor_functions.get_data != nullptr;
  return callback;
}

}  // namespace opscope::pytorch
