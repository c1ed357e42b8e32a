#include "inside/runtimes/pytorch/module_calls.h"

#include "inside/probe/remembered_ids.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/pytorch/modules.h"
#include "inside/runtimes/pytorch/scripts.h"

namespace opscope::pytorch {

// The GIL guards the list of callees.
struct ModuleMark {
  ModuleSite module;
  // What the call after this one needed last time. It is fetched into the caches as this one ends.
  std::array<const void*, 2> successor{};
  uint32_t next_callee = 0;  // A module mostly calls the same others in the same order, so searches begin here.
  uint32_t deaths = 0;       // The value of `module_deaths` for which the list holds.
  std::vector<std::pair<const python::Object*, ModuleMark*>> callees;
  std::array<RememberedIds, 64> ids{};
};

namespace {

constinit uint32_t module_deaths = 0;
constinit ModuleMark* last_ended = nullptr;

// The innermost call that bind_to_any_module's function has seen on this thread.
struct ModuleCall {
  ModuleMark* mark;
  const python::Object* module;
  uint32_t callers_site;  // 0 for an outermost module
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ModuleCall module_call{};

// `source` is the object that led to the mark.
python::Object* call_with_mark(ModuleMark& mark, const void* source, python::Object* real, python::Object* arguments,
                               python::Object* keywords) {
  if (ModuleMark* before = std::exchange(last_ended, nullptr)) before->successor = {&mark, source};
  const Scoped running(running_module, mark.module);
  const Scoped<std::span<RememberedIds>> remembering(ids_ahead, mark.ids);
  __builtin_prefetch(mark.ids.data());
  const bool has_span = recorder::enabled() && mark.module.site != mark.module.model;
  const recorder::OpenSpan span = has_span ? recorder::OpenSpan(mark.module.site) : recorder::OpenSpan();
  python::Object* result = interpreter.call(real, arguments, keywords);
  span.end();
  for (const void* address : mark.successor) __builtin_prefetch(address);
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

ModuleMark* known_callee(ModuleMark& caller, const python::Object* module) {
  if (std::exchange(caller.deaths, module_deaths) != module_deaths) caller.callees.clear();
  for (size_t left = caller.callees.size(); left > 0; --left) {
    if (caller.next_callee >= caller.callees.size()) caller.next_callee = 0;
    const auto& [callee, mark] = caller.callees[caller.next_callee++];
    if (callee == module) return mark;
  }
  return nullptr;
}

// Returns null if the call is not to be recorded, and nothing if Python has raised an exception.
std::optional<ModuleMark*> ask_for_mark(python::Object* find_mark, python::Object* module) {
  const ModuleCall caller = module_call;
  python::Object* address =
      interpreter.call_method(find_mark, "__call__", "OKI", module, caller.module, caller.callers_site);
  if (address == nullptr) return std::nullopt;
  auto* mark = reinterpret_cast<ModuleMark*>(interpreter.as_integer(address));
  interpreter.release(address);
  if (mark != nullptr && caller.mark != nullptr) caller.mark->callees.emplace_back(module, mark);
  return mark;
}

// An outermost module that has a path in some parent gets both a run and a span with that path.
python::Object* call_any_module(python::Object* self, python::Object* arguments, python::Object* keywords) {
  python::Object* real = interpreter.tuple_item(self, 0);
  python::Object* module = interpreter.tuple_item(arguments, 0);
  ModuleMark* caller = module_call.mark;
  ModuleMark* mark = caller != nullptr ? known_callee(*caller, module) : nullptr;
  if (mark == nullptr) {
    const auto found = ask_for_mark(interpreter.tuple_item(self, 1), module);
    if (!found) return nullptr;
    if (mark = *found; mark == nullptr) return interpreter.call(real, arguments, keywords);
  }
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

void forget_callees() { ++module_deaths; }

}  // namespace opscope::pytorch
