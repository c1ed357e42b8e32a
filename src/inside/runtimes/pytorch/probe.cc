// Registers RecordFunction callbacks, the mechanism that torch.profiler also uses.

#include "inside/runtimes/pytorch/probe.h"

#include "common/base/text.h"
#include "common/graph/inductor_types.h"
#include "common/graph/torch_operators.h"
#include "common/tracefile/intern.h"
#include "inside/probe/observing.h"
#include "inside/probe/patch.h"
#include "inside/probe/user_ranges.h"
#include "inside/runtimes/pytorch/compiled_sites.h"
#include "inside/runtimes/pytorch/layout.h"
#include "inside/runtimes/pytorch/modules.h"
#include "inside/runtimes/pytorch/observed_operators.h"
#include "inside/runtimes/pytorch/operator_site.h"
#include "inside/runtimes/pytorch/packages.h"
#include "inside/runtimes/pytorch/torch_compile.h"

namespace opscope::pytorch {
namespace {

using recorder::Fingerprint;

struct Torch {
  Library library;
  uint64_t (*add_callback)(Callback);
  void (*disable_callback)(uint64_t);
  void (*enable_callback)(uint64_t);
  const char* (*name_of)(const RecordFunction&);
  Construct* construct;
  StepCallbacks (*get_callbacks)(uint8_t scope);
  Layout layout;
  std::array<uint64_t, 2> callbacks;  // The callbacks' handles, which are 0 until they are registered.
  bool refused;
};

constinit Torch loaded_torch{};
constinit std::atomic<bool> listening = false;

// A small free list of Call objects, which avoids a malloc for each operator. Its few bytes leak when a thread ends.
struct Spare {
  std::array<void*, 6> blocks;
  size_t count;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Spare spare{};

struct Call final : Context {
  Call(uint32_t site, uint32_t shapes) : span(site, shapes) {}

  static void* operator new(size_t size) {
    return spare.count > 0 ? spare.blocks[--spare.count] : ::operator new(size);
  }
  static void operator delete(void* block) {
    if (spare.count == spare.blocks.size()) return ::operator delete(block);
    spare.blocks[spare.count++] = block;
  }

  recorder::OpenSpan span;
  bool is_measured = false;                    // True if user_ranges::end() must be called.
  std::optional<bool> was_in_recorded_region;  // It is set if the call is of compiled code.
};

[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_in_recorded_region = false;

// Calls `take(position, integer)` for each integer or flag among `inputs`, alone or in a list.
void for_each_integer(std::span<const Value> inputs, auto take) {
  for (uint32_t position = 0; position < inputs.size(); ++position) {
    const Value& input = inputs[position];
    if (input.is_flag()) take(position, input.payload & 1);
    for (const Value& value : input.is_list() ? input.elements() : std::span(&input, 1)) {
      if (value.is_integer()) take(position, value.payload);
    }
  }
}

[[gnu::noinline]] Shapes describe(std::span<const Value> inputs, bool with_arguments) {
  Shapes shapes;
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (!inputs[position].is_tensor()) continue;
    const TensorFields& fields = loaded_torch.layout.fields(inputs[position]);
    shapes.inputs.resize(position);
    shapes.inputs.push_back(fields.tensor());
    if (const int64_t repeats = repeats_of(fields.sizes(), fields.strides()); repeats > 1) {
      shapes.repeats.resize(position, 1);
      shapes.repeats.push_back(repeats);
    }
  }
  for_each_integer(inputs.first(with_arguments ? inputs.size() : 0),
                   [&](uint32_t position, int64_t value) { add_integer(shapes, {position, value}); });
  return shapes;
}

// A convolution's MACs depend on its strides and padding, and those of a product with 4-bit weights on its width. A
// GPU's attention skips the keys that its flags mask, and what index_select moves depends on its axis.
bool cost_depends_on_integers(std::string_view name, size_t arguments) {
  if (arguments < 5) return name == "aten::index_select";
  if (contains(name, "conv"))
    return name.starts_with("aten::") || name.starts_with("mkldnn::") || name.starts_with("onednn::");
  return one_of(name,
                {"aten::_dyn_quant_matmul_4bit", "aten::_flash_attention_forward", "aten::_efficient_attention_forward",
                 "aten::_cudnn_attention_forward", "aten::_scaled_dot_product_cudnn_attention"});
}

uint32_t shapes_of(std::string_view name, std::span<const Value> inputs) {
  Fingerprint fingerprint;
  size_t tensors = 0;
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (!inputs[position].is_tensor()) continue;
    const TensorFields& fields = loaded_torch.layout.fields(inputs[position]);
    fingerprint.add(position << 32 | fields.rank << 16 | fields.scalar_type);
    for (const int64_t size : fields.sizes()) fingerprint.add(size);
    if (const int64_t repeats = repeats_of(fields.sizes(), fields.strides()); repeats > 1) fingerprint.add(-repeats);
    ++tensors;
  }
  if (tensors == 0) return 0;
  const bool with_arguments = tensors >= 2 && cost_depends_on_integers(name, inputs.size());
  if (with_arguments)
    for_each_integer(inputs, [&](uint32_t position, int64_t value) { fingerprint.add(position).add(value); });
  return intern_in_call(fingerprint, [&] { return describe(inputs, with_arguments); });
}

// Compiled code is opaque, unless the probe records all of its calls. Its region holds the events of autograd and of
// Inductor that stand for the same code.
[[gnu::noinline]] std::unique_ptr<Context> start_compiled_code(std::string_view name) {
  const bool is_recorded = name.starts_with("Torch-Compiled") ? is_recorded_region(name) : is_in_recorded_region;
  const ModuleSite module = running_module;
  const auto make_site = [&] {
    return Site{.name = std::string(name),
                .type = std::string(inductor::region_type),
                .parent = module.site,
                .model = module.model,
                .dialect = std::string(inductor::dialect)};
  };
  const uint32_t site = is_recorded ? recorder::intern(Fingerprint().add(name).add(module.site).add(1), make_site)
                                    : site_of_operator(name);
  auto call = std::make_unique<Call>(site, 0);
  call->was_in_recorded_region = std::exchange(is_in_recorded_region, is_recorded);
  return call;
}

std::unique_ptr<Context> start_operator(const RecordFunction& call) {
  if (!recorder::enabled() || hides_operators) return nullptr;
  const std::string_view name = loaded_torch.name_of(call);
  if (!name.starts_with("aten::") && torch::is_compiled(name)) [[unlikely]]
    return start_compiled_code(name);
  const uint32_t site = site_of_operator(name);
  return std::make_unique<Call>(site, shapes_of(name, loaded_torch.layout.inputs(call)));
}

std::unique_ptr<Context> start_range(const RecordFunction& call) {
  if (!recorder::enabled() || hides_operators) return nullptr;
  auto range = std::make_unique<Call>(recorder::named_site(Level::scope, loaded_torch.name_of(call), "range"), 0);
  range->is_measured = user_ranges::begin(loaded_torch.name_of(call));
  return range;
}

void end_call(const RecordFunction& /*call*/, Context* context) {
  if (context == nullptr) return;
  const auto& ended = *static_cast<Call*>(context);
  ended.span.end();
  if (ended.is_measured) user_ranges::end();
  if (ended.was_in_recorded_region) is_in_recorded_region = *ended.was_in_recorded_region;
}

Result<> add_callbacks() {
  loaded_torch.layout = TRY(Layout::find(loaded_torch.library, loaded_torch.construct));
  Callback ranges{start_range, end_call};
  ranges.scopes[user_scope] = ranges.scopes[torchscript_scope] = true;
  Callback operators{.start = start_operator, .end = end_call, .needs_inputs = true};
  std::ranges::transform(ranges.scopes, operators.scopes.begin(), std::logical_not());
  if (tensor_observer != nullptr) operators = observing_callback(loaded_torch.library);
  loaded_torch.callbacks = {loaded_torch.add_callback(ranges), loaded_torch.add_callback(operators)};
  return {};
}

// Switches the callbacks on or off. They are off while nothing is recorded, so that PyTorch takes its fast path.
[[gnu::noinline]] void listen(bool on) {
  const auto lock = lock_probes();
  if (listening == on) return;
  if (loaded_torch.callbacks[0] != 0) {
    std::ranges::for_each(loaded_torch.callbacks, on ? loaded_torch.enable_callback : loaded_torch.disable_callback);
  } else if (const auto added = loaded_torch.refused ? Result<>() : add_callbacks(); !added) {
    loaded_torch.refused = true;
    report_probe(probe.runtime, added.error().message);
  }
  listening = on;
}

void follow_recorder(uint8_t scope) {
  if (const bool on = recorder::enabled(); on != listening.load(std::memory_order_relaxed)) [[unlikely]] {
    // To avoid a deadlock, get the callbacks before listen() takes the probes' lock. A thread's first call of that
    // function takes the dynamic loader's lock.
    loaded_torch.get_callbacks(scope);
    listen(on);
  }
}

// PyTorch's dispatcher calls getStepCallbacksUnlessEmpty before every operator.
StepCallbacks step_callbacks(StepCallbacks (*real)(uint8_t), uint8_t scope) {
  follow_recorder(scope);
  return real(scope);
}

// Events that are not operators, such as torch.compile's, construct a RecordFunction themselves. One may come before
// the first operator of a run.
void construct_call(Construct* real, void* call, uint8_t scope) {
  follow_recorder(scope);
  real(call, scope);
}

}  // namespace

const Layout* found_layout() { return loaded_torch.callbacks[0] != 0 ? &loaded_torch.layout : nullptr; }

Result<> attach(const Library& library) {
  if (loaded_torch.name_of != nullptr)
    return fail(ErrorId::unsupported, "it is a second copy of PyTorch in one process");
  constexpr std::string_view constructor = "_ZN2at14RecordFunctionC1ENS_11RecordScopeE";
  constexpr std::string_view get_callbacks = "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE";
  const Torch found{library,
                    library.find<uint64_t(Callback)>(probe.symbols),
                    library.find<void(uint64_t)>("_ZN2at15disableCallbackEm"),
                    library.find<void(uint64_t)>("_ZN2at16reenableCallbackEm"),
                    library.find<const char*(const RecordFunction&)>("_ZNK2at14RecordFunction4nameEv"),
                    library.find<Construct>(constructor),
                    library.find<StepCallbacks(uint8_t)>(get_callbacks)};
  // aoti_torch_get_dim serves as a version check. Releases without it have a different layout for lists.
  if (found.disable_callback == nullptr || found.enable_callback == nullptr || found.name_of == nullptr ||
      found.construct == nullptr || found.get_callbacks == nullptr || !library.exports("aoti_torch_get_dim")) {
    return fail(ErrorId::unsupported,
                "this release is older than those that the probe knows; use PyTorch 2.4 or later");
  }
  loaded_torch = found;
  TRY(redirect<construct_call, 1>(library, constructor));
  return redirect<step_callbacks, 1>(library, get_callbacks);
}

std::span<const Probe> probes() {
  static constexpr std::array all = {probe, modules_probe, package_probe};
  return all;
}

}  // namespace opscope::pytorch
