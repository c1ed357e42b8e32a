#include "inside/runtimes/pytorch/modules.h"

#include <cstdlib>
#include <unordered_map>

#include "common/base/variables.h"
#include "inside/probe/patch.h"
#include "inside/probe/python.h"
#include "inside/probe/runs.h"
#include "inside/runtimes/pytorch/custom_operators.h"
#include "inside/runtimes/pytorch/direct_calls.h"
#include "inside/runtimes/pytorch/module_calls.h"
#include "inside/runtimes/pytorch/scripts.h"
#include "inside/runtimes/pytorch/torch_compile.h"

namespace opscope::pytorch {
namespace {

// The probes' lock guards it.
std::unordered_map<uint32_t, std::string>& paths_by_site() {
  static auto* paths = new std::unordered_map<uint32_t, std::string>;
  return *paths;
}

// opscope_modules.py calls the next three functions. A `model` of 0 defines an outermost module, which counts as a
// model.
uint32_t define_module(const char* name, const char* type, uint32_t model, uint32_t parent) {
  if (model == 0) return define_model(name, modules_probe.runtime);
  const uint32_t site = recorder::define(Site{.level = Level::scope,
                                              .name = name,
                                              .type = type,
                                              .parent = parent,
                                              .model = model,
                                              .dialect = std::string(dialects::plain)});
  const auto lock = lock_probes();
  const bool is_root = parent == 0 && std::string_view(name) == type;
  if (!is_root) paths_by_site()[site] = name;
  return site;
}

uint32_t running_module_site() { return running_module.site; }

bool is_recording_over() { return !recorder::is_open(); }

bool names_modules() { return attachment.names_modules || std::getenv(modules_variable) != nullptr; }

// The function of opscope_modules.py that wraps the calls of modules. It is null until that script has run.
constinit python::Object* install_wrapper = nullptr;
constinit bool watches_custom_operators = false;
constinit std::atomic_flag watches_torch_compile;

void keep_installer(python::Object* function) { interpreter.retain(install_wrapper = function); }

void run_modules_script() {
  const auto addresses = addresses_of(define_module, running_module_site, is_recording_over, keep_installer,
                                      new_module_mark, bind_to_module, bind_to_any_module, forget_callees);
  if (!run_script("opscope_imports") || !run_script("opscope_modules", addresses))
    report_probe(modules_probe.runtime, "its modules cannot be named");
}

void watch_custom_operators_once(python::Object* module) {
  if (!std::exchange(watches_custom_operators, true)) watch_custom_operators(module);
}

void watch_torch_compile_once(python::Object* /*defining_module*/ = nullptr) {
  if (!watches_torch_compile.test_and_set()) watch_torch_compile();
}

// Python calls this, with the GIL held, when it imports torch._C.
python::Object* init_module(python::Object* (*real)()) {
  if (names_modules()) run_modules_script();
  watch_torch_compile_once();
  python::Object* module = real();
  if (module != nullptr) watch_custom_operators_once(module);
  return module;
}

void wrap_imported_modules(python::Object* /*defining_module*/) {
  if (install_wrapper == nullptr) return run_modules_script();
  const python::Owned result(interpreter, interpreter.call_method(install_wrapper, "__call__", nullptr));
}

Result<> watch_import(const Library& library) {
  interpreter = TRY(python::find_api());
  return redirect<init_module, 1>(library, "initModule");
}

}  // namespace

std::string path_of_module(uint32_t site) {
  const auto lock = lock_probes();
  const auto found = paths_by_site().find(site);
  return found == paths_by_site().end() ? "" : found->second;
}

Result<> attach_modules(const Library& library) {
  add_caller_of_operators(library);
  // A failure is a refusal only if modules were asked for, because the dispatcher's operators are seen all the same.
  const Result<> watched = watch_import(library);
  return names_modules() ? watched : Result<>();
}

void watch_imported_torch() {
  static constinit uint64_t wrapped_in = 0;  // the number of an attachment
  if (interpreter.call == nullptr) return;
  if (!watches_torch_compile.test()) python::with_imported(interpreter, "torch", "compiler", watch_torch_compile_once);
  if (!watches_custom_operators)
    python::with_imported(interpreter, "torch._C", "_TensorMeta", watch_custom_operators_once);
  if (attachment.names_modules && wrapped_in != attachment.number &&
      python::with_imported(interpreter, "torch", "compiler", wrap_imported_modules))
    wrapped_in = attachment.number;
}

}  // namespace opscope::pytorch
