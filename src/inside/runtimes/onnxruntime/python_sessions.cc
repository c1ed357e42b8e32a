// Tracks the sessions of the Python module. They do not use the C API, so the methods of InferenceSession are wrapped.

#include "inside/probe/patch.h"
#include "inside/probe/python.h"
#include "inside/runtimes/onnxruntime/probe.h"
#include "inside/runtimes/onnxruntime/sessions.h"

namespace opscope::onnxruntime {
namespace {

using python::Object;

constinit python::Api python_api{};
constinit std::atomic<bool> is_wrapped = false;

Object* session_in(Object* arguments) {
  return python_api.tuple_size(arguments) > 0 ? python_api.tuple_item(arguments, 0) : nullptr;
}

// The constructor's arguments are the session, its options, a path or the model's bytes, and a flag that is true for a
// path.
void note_new_session(Object* arguments) {
  forget_session(session_in(arguments));
  if (python_api.tuple_size(arguments) < 4) return;
  const bool is_path = python_api.is_true(python_api.tuple_item(arguments, 3)) == 1;
  const auto bytes = python::bytes_of(python_api, python_api.tuple_item(arguments, 2), is_path);
  if (!bytes) return;
  if (!is_path) return note_model_bytes(session_in(arguments), bytes->view);
  note_model_file(session_in(arguments), std::string(bytes->view).c_str());
}

// The package's own session, which is the caller's `self`, remembers what it was created from.
void note_unseen_session(Object* session) {
  if (!was_loaded_unseen(session)) return;
  Object* variables = python_api.callers_variables();
  const python::Owned owner(python_api, variables != nullptr ? python_api.get_item(variables, "self") : nullptr);
  const auto member = [&](const char* name) {
    return python::Owned(python_api, owner ? python_api.get_attribute(owner.get(), name) : nullptr);
  };
  if (member("_sess").get() != session) return;
  if (const auto path = python::bytes_of(python_api, member("_model_path").get(), true))
    return note_model_file(session, std::string(path->view).c_str());
  const python::Owned model = member("_model_bytes");
  if (const auto bytes = python::bytes_of(python_api, model.get(), false)) note_model_bytes(session, bytes->view);
}

Object* init_method(Object* real, Object* arguments, Object* keywords) {
  Object* result = python_api.call(real, arguments, keywords);
  if (result != nullptr) note_new_session(arguments);
  return result;
}

Object* initialize_method(Object* real, Object* arguments, Object* keywords) {
  const Scoped quiet(loading, true);
  return python_api.call(real, arguments, keywords);
}

Object* run_method(Object* real, Object* arguments, Object* keywords) {
  note_unseen_session(session_in(arguments));
  const SessionRun running(session_in(arguments));
  Object* result = python_api.call(real, arguments, keywords);
  if (result == nullptr) running.fail();
  return result;
}

Object* run_async_method(Object* real, Object* arguments, Object* keywords) {
  note_unseen_session(session_in(arguments));
  note_start(session_in(arguments));
  return python_api.call(real, arguments, keywords);
}

constinit auto methods = std::to_array<python::MethodDefinition>({
    {"__init__", init_method},
    {"initialize_session", initialize_method},
    {"run", run_method},
    {"run_with_iobinding", run_method},
    {"run_with_ort_values", run_method},
    {"run_with_ortvaluevector", run_method},
    {"run_async", run_async_method},
});

void wrap_sessions(Object* module) {
  is_wrapped = true;
  if (!python::wrap_methods(python_api, module, "InferenceSession", methods))
    report_probe(probe.runtime, "its Python module has no InferenceSession, so its runs are not marked");
}

}  // namespace

Result<> watch_python_sessions(const Library& library) {
  python_api = TRY(python::find_api());
  return python::when_imported<wrap_sessions>(library, python_entry);
}

void watch_imported_module() {
  if (python_api.call == nullptr || is_wrapped) return;
  python::with_imported(python_api, "onnxruntime.capi._pybind_state", "InferenceSession", [](Object* module) {
    if (!is_wrapped) wrap_sessions(module);
  });
}

}  // namespace opscope::onnxruntime
