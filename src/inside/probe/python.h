// Lets probes call CPython and wrap the functions of extension modules. The few functions of the stable ABI that this
// needs are looked up in the running interpreter.
#pragma once

#include <sys/types.h>

#include <memory>

#include "common/base/result.h"
#include "inside/probe/patch.h"
#include "inside/probe/probe.h"

namespace opscope::python {

struct Object;

struct MethodDefinition {
  const char* name;
  Object* (*function)(Object* self, Object* arguments, Object* keywords);
  int flags = 3;  // METH_VARARGS | METH_KEYWORDS
  const char* doc = nullptr;
};

// Each entry has our name for the function, CPython's name, the result type and the parameter types. All need the GIL,
// but for is_initialized and take_lock.
// clang-format off
#define OPSCOPE_PYTHON_ENTRIES(ENTRY) \
  ENTRY(call, PyObject_Call, Object*, Object*, Object*, Object*) \
  ENTRY(call_method, PyObject_CallMethod, Object*, Object*, const char*, const char*, ...) \
  ENTRY(as_integer, PyLong_AsLongLong, long long, Object*) \
  ENTRY(get_attribute, PyObject_GetAttrString, Object*, Object*, const char*) \
  ENTRY(set_attribute, PyObject_SetAttrString, int, Object*, const char*, Object*) \
  ENTRY(is_true, PyObject_IsTrue, int, Object*) \
  ENTRY(type_of, PyObject_Type, Object*, Object*) \
  ENTRY(is_subtype, PyType_IsSubtype, int, Object*, Object*) \
  ENTRY(new_tuple, PyTuple_Pack, Object*, ssize_t, ...) \
  ENTRY(tuple_size, PyTuple_Size, ssize_t, Object*) \
  ENTRY(tuple_item, PyTuple_GetItem, Object*, Object*, ssize_t) \
  ENTRY(view_bytes, PyBytes_AsStringAndSize, int, Object*, char**, ssize_t*) \
  ENTRY(path_as_bytes, PyUnicode_FSConverter, int, Object*, void*) \
  ENTRY(new_function, PyCFunction_NewEx, Object*, MethodDefinition*, Object*, Object*) \
  ENTRY(new_method, PyInstanceMethod_New, Object*, Object*) \
  ENTRY(release, Py_DecRef, void, Object*) \
  ENTRY(retain, Py_IncRef, void, Object*) \
  ENTRY(get_item, PyMapping_GetItemString, Object*, Object*, const char*) \
  ENTRY(imported_modules, PyImport_GetModuleDict, Object*) \
  ENTRY(callers_variables, PyEval_GetLocals, Object*) \
  ENTRY(is_initialized, Py_IsInitialized, int) \
  ENTRY(take_lock, PyGILState_Ensure, int) \
  ENTRY(release_lock, PyGILState_Release, void, int) \
  ENTRY(clear_error, PyErr_Clear, void) \
  ENTRY(run_source, PyRun_SimpleStringFlags, int, const char*, void*)
// clang-format on

struct Api {
#define OPSCOPE_PYTHON_MEMBER(member, name, result, ...) result (*member)(__VA_ARGS__);
  OPSCOPE_PYTHON_ENTRIES(OPSCOPE_PYTHON_MEMBER)
#undef OPSCOPE_PYTHON_MEMBER
};

// Fails if the process has no CPython.
Result<Api> find_api();

// Owns a new reference. If `object` is null because a call failed, the constructor clears the Python exception.
class Owned {
 public:
  Owned(const Api& api, Object* object) : object_(object, api.release) {
    if (object == nullptr) api.clear_error();
  }
  Object* get() const { return object_.get(); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  std::unique_ptr<Object, void (*)(Object*)> object_;
};

// Calls `use` with the module `name` and the GIL, from a thread that Python does not know. Returns false if Python has
// not imported that module, or has yet to finish doing so and the module still lacks `member`.
bool with_imported(const Api& api, const char* name, const char* member, void (*use)(Object* module));

struct Bytes {
  std::string_view view;
  std::optional<Owned> owner;
};

// Returns the contents of a bytes object or, with `is_path`, the encoded form of a path. Returns nullopt for null and
// for any other object.
std::optional<Bytes> bytes_of(const Api& api, Object* object, bool is_path);

// Each wrapper replaces the function or method of the same name, and receives the original as `self`. Wrappers are
// built-in functions, so they add no frame to a traceback. wrap_methods returns false if the module has no such class.
void wrap_functions(const Api& api, Object* module, std::span<MethodDefinition> wrappers);
bool wrap_methods(const Api& api, Object* module, const char* class_name, std::span<MethodDefinition> wrappers);

namespace detail {

// If `made` is a module definition, returns its Py_mod_exec slot, which Python calls to fill the module. Returns null
// if `made` is a finished module.
uintptr_t* execute_slot(Object* made);

template <void (*on_import)(Object*)>
int execute_module(int (*real)(Object*), Object* module) {
  const int failed = real(module);
  if (failed == 0) on_import(module);
  return failed;
}

// Wraps an extension's PyInit function, which returns the finished module or, since pybind11 3, a module definition.
template <void (*on_import)(Object*)>
Object* init_module(Object* (*real)()) {
  Object* made = real();
  if (made == nullptr) return made;
  uintptr_t* slot = execute_slot(made);
  if (slot == nullptr) on_import(made);
  const auto library = slot != nullptr ? library_at(slot) : std::nullopt;
  if (library && !replace<execute_module<on_import>>(*library, slot))
    report_probe("python", "the import of an extension module cannot be intercepted");
  return made;
}

}  // namespace detail

// Calls `on_import` with the extension module that the function `init` of `library` creates, once it is complete.
template <void (*on_import)(Object*)>
Result<> when_imported(const Library& library, std::string_view init) {
  return redirect<detail::init_module<on_import>>(library, init);
}

}  // namespace opscope::python
