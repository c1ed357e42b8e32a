#include "inside/runtimes/pytorch/module_calls.h"

#include "inside/probe/remembered_ids.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/pytorch/modules.h"
#include "inside/runtimes/pytorch/scripts.h"

namespace opscope::pytorch {

// The marks of the modules that one module has called. It has a lock because Python may be built without the GIL.
class Callees {
 public:
  // A module mostly calls the same others in the same order, so each search begins where the last one ended.
  ModuleMark* find(const python::Object* module) {
    const std::lock_guard lock(mutex_);
    if (const uint32_t deaths = module_deaths; std::exchange(known_deaths_, deaths) != deaths) marks_.clear();
    for (size_t left = marks_.size(); left > 0; --left) {
      if (next_ >= marks_.size()) next_ = 0;
      if (const auto& [callee, mark] = marks_[next_++]; callee == module) return mark;
    }
    return nullptr;
  }

  void add(const python::Object* module, ModuleMark* mark) {
    const std::lock_guard lock(mutex_);
    marks_.emplace_back(module, mark);
  }

  static inline constinit std::atomic<uint32_t> module_deaths = 0;

 private:
  std::mutex mutex_;
  uint32_t next_ = 0;
  uint32_t known_deaths_ = 0;
  std::vector<std::pair<const python::Object*, ModuleMark*>> marks_;
};

struct ModuleMark {
  ModuleSite module;
  // Hints for prefetching: the memory that the call after this one needed last time.
  std::array<std::atomic<const void*>, 2> successor{};
  Callees callees;
  std::array<RememberedIds, 64> ids{};
};

namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local ModuleMark* last_ended = nullptr;

// The innermost call that bind_to_any_module's function has seen on this thread.
struct ModuleCall {
  ModuleMark* mark;
  const python::Object* module;
  uint32_t callers_site;  // 0 for an outermost module
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ModuleCall module_call{};

// Greenlets take turns on one thread, so their calls need not end in order, and the last may restore another's state.
// The state from before the first call is therefore restored when no call is left.
class OpenModuleCall {
 public:
  OpenModuleCall() {
    if (count++ == 0) outside = {running_module, ids_ahead};
  }
  OpenModuleCall(const OpenModuleCall&) = delete;
  OpenModuleCall& operator=(const OpenModuleCall&) = delete;
  ~OpenModuleCall() {
    if (--count != 0) return;
    module_call = {};
    std::tie(running_module, ids_ahead) = outside;
  }

 private:
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local uint32_t count = 0;
  [[gnu::tls_model(
      "initial-exec")]] static inline constinit thread_local std::pair<ModuleSite, std::span<RememberedIds>> outside{};
};

// `source` is the memory through which the mark was found. It serves only as a hint for prefetching.
python::Object* call_with_mark(ModuleMark& mark, const void* source, python::Object* real, python::Object* arguments,
                               python::Object* keywords) {
  if (ModuleMark* before = std::exchange(last_ended, nullptr)) {
    before->successor[0].store(&mark, std::memory_order_relaxed);
    before->successor[1].store(source, std::memory_order_relaxed);
  }
  const Scoped running(running_module, mark.module);
  const Scoped<std::span<RememberedIds>> remembering(ids_ahead, mark.ids);
  __builtin_prefetch(mark.ids.data());
  const bool has_span = recorder::enabled() && mark.module.site != mark.module.model;
  const recorder::OpenSpan span = has_span ? recorder::OpenSpan(mark.module.site) : recorder::OpenSpan();
  python::Object* result = interpreter.call(real, arguments, keywords);
  span.end();
  for (const auto& address : mark.successor) __builtin_prefetch(address.load(std::memory_order_relaxed));
  last_ended = &mark;
  return result;
}

// `self` is a tuple of the function to call and its mark's address.
python::Object* call_in_module(python::Object* self, python::Object* arguments, python::Object* keywords) {
  python::Object* real = interpreter.tuple_item(self, 0);
  if (!recorder::enabled()) return interpreter.call(real, arguments, keywords);
  python::Object* address = interpreter.tuple_item(self, 1);
  return call_with_mark(*reinterpret_cast<ModuleMark*>(interpreter.as_integer(address)), address, real, arguments,
                        keywords);
}

// Returns null if the call is not to be recorded, and nothing if Python has raised an exception.
std::optional<ModuleMark*> ask_for_mark(python::Object* find_mark, python::Object* module) {
  const ModuleCall caller = module_call;
  python::Object* address =
      interpreter.call_method(find_mark, "__call__", "OKI", module, caller.module, caller.callers_site);
  if (address == nullptr) return std::nullopt;
  auto* mark = reinterpret_cast<ModuleMark*>(interpreter.as_integer(address));
  interpreter.release(address);
  if (mark != nullptr && caller.mark != nullptr) caller.mark->callees.add(module, mark);
  return mark;
}

// An outermost module that has a path in some parent gets both a run and a span with that path.
python::Object* call_any_module(python::Object* self, python::Object* arguments, python::Object* keywords) {
  python::Object* real = interpreter.tuple_item(self, 0);
  python::Object* module = interpreter.tuple_item(arguments, 0);
  ModuleMark* caller = module_call.mark;
  ModuleMark* mark = caller != nullptr ? caller->callees.find(module) : nullptr;
  if (mark == nullptr) {
    const auto found = ask_for_mark(interpreter.tuple_item(self, 1), module);
    if (!found) return nullptr;
    if (mark = *found; mark == nullptr) return interpreter.call(real, arguments, keywords);
  }
  const OpenModuleCall open;
  const Scoped calling(module_call, {mark, module, caller != nullptr ? caller->module.site : 0});
  if (caller != nullptr) return call_with_mark(*mark, caller, real, arguments, keywords);
  const Invocation invocation(mark->module.model);
  python::Object* result = call_with_mark(*mark, caller, real, arguments, keywords);
  if (result == nullptr) invocation.fail();
  return result;
}

}  // namespace

ModuleMark* new_module_mark(uint32_t site, uint32_t model) { return new ModuleMark{{site, model}}; }

python::Object* bind_to_module(python::Object* parts) {
  static constinit python::MethodDefinition definition{"in_module", call_in_module};
  return interpreter.new_function(&definition, parts, nullptr);
}

python::Object* bind_to_any_module(python::Object* parts) {
  static constinit python::MethodDefinition definition{"in_module", call_any_module};
  return interpreter.new_function(&definition, parts, nullptr);
}

void forget_callees() { ++Callees::module_deaths; }

}  // namespace opscope::pytorch
