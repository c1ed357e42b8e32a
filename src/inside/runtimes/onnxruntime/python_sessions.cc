// Sessions of the Python module, which does not go through the C API. The methods of its class are
// wrapped in built-in functions, which add no frame to a traceback.

#include "inside/probe/patch.h"
#include "inside/probe/python.h"
#include "inside/runtimes/onnxruntime/probe.h"
#include "inside/runtimes/onnxruntime/sessions.h"

namespace opscope::onnxruntime {
namespace {

using python::Object;

constinit python::Api api{};

Object* session_in(Object* arguments) { return api.tuple_size(arguments) > 0 ? api.tuple_item(arguments, 0) : nullptr; }

// Its arguments are the session, the options, a path or the model's bytes, and whether it is a path.
void note_model(Object* arguments) {
  forget_session(session_in(arguments));
  if (api.tuple_size(arguments) < 4) return;
  const bool is_path = api.is_true(api.tuple_item(arguments, 3)) == 1;
  Object* bytes = is_path ? nullptr : api.tuple_item(arguments, 2);
  if (is_path) api.path_as_bytes(api.tuple_item(arguments, 2), static_cast<void*>(&bytes));
  char* data = nullptr;
  ssize_t size = 0;
  if (bytes == nullptr || api.view_bytes(bytes, &data, &size) != 0) return api.clear_error();
  if (!is_path) return note_model_bytes(session_in(arguments), {data, static_cast<size_t>(size)});
  note_model_file(session_in(arguments), data);
  api.release(bytes);
}

Object* construct(Object* real, Object* arguments, Object* keywords) {
  Object* result = api.call(real, arguments, keywords);
  if (result != nullptr) note_model(arguments);
  return result;
}

Object* initialize(Object* real, Object* arguments, Object* keywords) {
  const Scoped quiet(loading, true);
  return api.call(real, arguments, keywords);
}

Object* run(Object* real, Object* arguments, Object* keywords) {
  const SessionRun running(session_in(arguments));
  return api.call(real, arguments, keywords);
}

Object* start(Object* real, Object* arguments, Object* keywords) {
  note_start(session_in(arguments));
  return api.call(real, arguments, keywords);
}

constinit auto methods = std::to_array<python::MethodDefinition>({
    {"__init__", construct},
    {"initialize_session", initialize},
    {"run", run},
    {"run_with_iobinding", run},
    {"run_with_ort_values", run},
    {"run_with_ortvaluevector", run},
    {"run_async", start},
});

// What this makes lives as long as the class, so nothing is released.
void wrap_methods(Object* module) {
  Object* type = api.get_attribute(module, "InferenceSession");
  if (type == nullptr) {
    report_probe(probe.runtime, "its Python module has no InferenceSession, so its runs are not marked");
    return api.clear_error();
  }
  for (python::MethodDefinition& method : methods) {
    Object* real = api.get_attribute(type, method.name);
    Object* function = real != nullptr ? api.new_function(&method, real, nullptr) : nullptr;
    Object* wrapper = function != nullptr ? api.new_method(function) : nullptr;
    if (wrapper == nullptr || api.set_attribute(type, method.name, wrapper) != 0) api.clear_error();
  }
}

int execute_module(int (*real)(Object*), Object* module) {
  const int failed = real(module);
  if (failed == 0) wrap_methods(module);
  return failed;
}

// PyModuleDef, which is part of the stable ABI.
struct ModuleDefinition {
  struct Slot {
    int id;
    uintptr_t value;
  };
  static constexpr int execute_slot = 2;

  ssize_t references;
  void* type;
  std::array<void*, 7> others;
  Slot* slots;
};

// It gives the finished module, or from pybind11 3 on a definition that Python then executes.
Object* init_module(Object* (*real)()) {
  Object* result = real();
  if (result == nullptr) return result;
  const auto* definition = reinterpret_cast<ModuleDefinition*>(result);
  if (definition->type != find_anywhere<void>("PyModuleDef_Type")) {
    wrap_methods(result);
    return result;
  }
  for (auto* slot = definition->slots; slot != nullptr && slot->id != 0; ++slot) {
    const auto library = slot->id == ModuleDefinition::execute_slot ? library_at(slot) : std::nullopt;
    if (library && !replace<execute_module>(*library, &slot->value))
      report_probe(probe.runtime, "its Python module cannot be watched, so its runs are not marked");
  }
  return result;
}

}  // namespace

Result<> watch_python_sessions(const Library& library) {
  api = TRY(python::find_api());
  return redirect<init_module>(library, python_entry);
}

}  // namespace opscope::onnxruntime
