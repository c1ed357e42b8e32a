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
#include "inside/runtimes/pytorch/direct_calls.h"
#include "inside/runtimes/pytorch/layout.h"
#include "inside/runtimes/pytorch/modules.h"
#include "inside/runtimes/pytorch/observed_operators.h"
#include "inside/runtimes/pytorch/operator_ids.h"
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
  const BoxedInputs inputs{loaded_torch.layout, name, loaded_torch.layout.inputs(call)};
  check_wrapper(inputs);
  const Fingerprint fingerprint = Fingerprint().add(name);
  const auto wrap = [](std::string_view first_seen) { wrap_operator(loaded_torch.library, first_seen); };
  const SpanIds ids = ids_of_operator(fingerprint, inputs, [&] { return site_of_operator(name, fingerprint, wrap); });
  return std::make_unique<Call>(ids.site, ids.shapes);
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
  if (tensor_observer != nullptr) operators = observing_callback(loaded_torch.library, loaded_torch.name_of);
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
  switch_wrappers(on);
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

// The callbacks that PyTorch found, less ours if the call is recorded directly. A constructor makes the change, because
// the result points into itself and so must be built in its final place.
struct RemainingCallbacks {
  RemainingCallbacks(StepCallbacks (*find)(uint8_t), uint8_t scope) : callbacks(find(scope)) {
    if (record_directly(callbacks.holds_only(start_operator))) callbacks.has_value = false;
  }

  StepCallbacks callbacks;
};

// PyTorch's dispatcher calls getStepCallbacksUnlessEmpty before every operator.
RemainingCallbacks step_callbacks(RemainingCallbacks (*real)(uint8_t), uint8_t scope) {
  follow_recorder(scope);
  return {reinterpret_cast<StepCallbacks (*)(uint8_t)>(reinterpret_cast<uintptr_t>(real)), scope};
}

// Events that are not operators, such as torch.compile's, construct a RecordFunction themselves. One may come before
// the first operator of a run.
void construct_call(Construct* real, void* call, uint8_t scope) {
  follow_recorder(scope);
  record_directly(false);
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
  add_caller_of_operators(library);
  TRY(redirect<construct_call, 1>(library, constructor));
  return redirect<step_callbacks, 1>(library, get_callbacks);
}

std::span<const Probe> probes() {
  static constexpr std::array all = {probe, modules_probe, package_probe};
  return all;
}

}  // namespace opscope::pytorch
