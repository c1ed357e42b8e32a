#include "inside/runtimes/pytorch/modules.h"

#include <cstdlib>

#include "common/base/variables.h"
#include "inside/probe/patch.h"
#include "inside/probe/python.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/pytorch/custom_operators.h"
#include "modules_script.h"

namespace opscope::pytorch {
namespace {

struct ModuleCall {
  ModuleSite outer;
  OpenRun run;
  recorder::OpenSpan span;
};

// modules.py calls the next five functions. A `model` of 0 defines an outermost module, which counts as a model.
uint32_t define_module(const char* name, const char* type, uint32_t model, uint32_t parent) {
  if (model == 0) return define_model(name, modules_probe.runtime);
  return recorder::define(Site{.level = Level::scope,
                               .name = name,
                               .type = type,
                               .parent = parent,
                               .model = model,
                               .dialect = std::string(dialects::plain)});
}

uint32_t running_module_site() { return running_module.site; }

bool is_recording_over() { return !recorder::is_open(); }

// An outermost module that has a path in some parent gets both a run and a span with that path.
ModuleCall* enter_module(uint32_t site, uint32_t model, bool is_outermost) {
  auto* call = new ModuleCall{std::exchange(running_module, {site, model})};
  if (!recorder::enabled()) return call;
  if (is_outermost && recorder::marks_runs()) call->run = OpenRun(model);
  if (site != model) call->span = recorder::OpenSpan(site);
  return call;
}

void leave_module(ModuleCall* call, bool returned) {
  call->span.end();
  if (!returned) call->run.fail();
  call->run.end();
  running_module = call->outer;
  delete call;
}

constinit python::Api api{};

// Calls a function inside a module's span. `self` is a tuple of the module's site, its model's site and the function.
python::Object* call_in_module(python::Object* self, python::Object* arguments, python::Object* keywords) {
  python::Object* real = api.tuple_item(self, 2);
  if (!recorder::enabled()) return api.call(real, arguments, keywords);
  const auto id = [&](ssize_t at) { return static_cast<uint32_t>(api.as_integer(api.tuple_item(self, at))); };
  const ModuleSite module{id(0), id(1)};
  const Scoped running(running_module, module);
  if (module.site == module.model) return api.call(real, arguments, keywords);
  const recorder::Scope span(module.site);
  return api.call(real, arguments, keywords);
}

// Returns a built-in function that calls call_in_module with `parts` as `self`. It has a tenth of the overhead of a
// wrapper written in Python. Only `opscope run` uses it, because only there are the modules known in advance.
python::Object* bind_to_module(python::Object* parts) {
  static constinit python::MethodDefinition definition{"in_module", call_in_module};
  return api.new_function(&definition, parts, nullptr);
}

bool names_modules() { return attachment.names_modules || std::getenv(modules_variable) != nullptr; }

// The function of modules.py that wraps the calls of modules. It is null until that script has run.
constinit python::Object* install_wrapper = nullptr;
constinit bool watches_custom_operators = false;

void keep_installer(python::Object* function) { api.retain(install_wrapper = function); }

void run_modules_script() {
  const auto address = [](auto* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
  // Runs modules.py, in a single expression so that no name is added to the program's __main__. The code gets a file
  // name inside PyTorch's own package, because torch.compile does not try to compile frames from there.
  const std::string source = fmt::format(
      "exec(compile(__import__('ctypes').string_at({}), "
      "__import__('sys').modules['torch'].__path__[0] + '/nn/modules/<opscope>', 'exec'), "
      "{{'__name__': 'opscope_modules', 'ADDRESSES': ({}, {}, {}, {}, {}, {}, {})}})",
      address(modules_script), address(define_module), address(running_module_site), address(enter_module),
      address(leave_module), address(bind_to_module), address(is_recording_over), address(keep_installer));
  if (api.run_source(source.c_str(), nullptr) != 0) report_probe(modules_probe.runtime, "its modules cannot be named");
}

void watch_custom_operators_once(python::Object* module) {
  if (!std::exchange(watches_custom_operators, true)) watch_custom_operators(api, module);
}

// Python calls this, with the GIL held, when it imports torch._C.
python::Object* init_module(python::Object* (*real)()) {
  if (names_modules()) run_modules_script();
  python::Object* module = real();
  if (module != nullptr) watch_custom_operators_once(module);
  return module;
}

void wrap_imported_modules(python::Object* /*defining_module*/) {
  if (install_wrapper == nullptr) return run_modules_script();
  const python::Owned result(api, api.call_method(install_wrapper, "__call__", nullptr));
}

Result<> watch_import(const Library& library) {
  api = TRY(python::find_api());
  return redirect<init_module, 1>(library, "initModule");
}

}  // namespace

Result<> attach_modules(const Library& library) {
  // A failure is a refusal only if modules were asked for, because the dispatcher's operators are seen all the same.
  const Result<> watched = watch_import(library);
  return names_modules() ? watched : Result<>();
}

void watch_imported_torch() {
  static constinit uint64_t wrapped_in = 0;  // the number of an attachment
  if (api.call == nullptr) return;
  if (!watches_custom_operators) python::with_imported(api, "torch._C", "_TensorMeta", watch_custom_operators_once);
  if (attachment.names_modules && wrapped_in != attachment.number &&
      python::with_imported(api, "torch", "compiler", wrap_imported_modules))
    wrapped_in = attachment.number;
}

}  // namespace opscope::pytorch
