// The few entries of CPython's stable ABI that probes call, found in the running interpreter.
#pragma once

#include <sys/types.h>

#include "common/base/result.h"

namespace opscope::python {

struct Object;

struct MethodDefinition {
  const char* name;
  Object* (*function)(Object* self, Object* arguments, Object* keywords);
  int flags = 3;  // METH_VARARGS | METH_KEYWORDS
  const char* doc = nullptr;
};

// Member, name, result and parameters. All need the GIL.
// clang-format off
#define OPSCOPE_PYTHON_ENTRIES(ENTRY) \
  ENTRY(call, PyObject_Call, Object*, Object*, Object*, Object*) \
  ENTRY(get_attribute, PyObject_GetAttrString, Object*, Object*, const char*) \
  ENTRY(set_attribute, PyObject_SetAttrString, int, Object*, const char*, Object*) \
  ENTRY(is_true, PyObject_IsTrue, int, Object*) \
  ENTRY(tuple_size, PyTuple_Size, ssize_t, Object*) \
  ENTRY(tuple_item, PyTuple_GetItem, Object*, Object*, ssize_t) \
  ENTRY(view_bytes, PyBytes_AsStringAndSize, int, Object*, char**, ssize_t*) \
  ENTRY(path_as_bytes, PyUnicode_FSConverter, int, Object*, void*) \
  ENTRY(new_function, PyCFunction_NewEx, Object*, MethodDefinition*, Object*, Object*) \
  ENTRY(new_method, PyInstanceMethod_New, Object*, Object*) \
  ENTRY(release, Py_DecRef, void, Object*) \
  ENTRY(clear_error, PyErr_Clear, void) \
  ENTRY(run_source, PyRun_SimpleStringFlags, int, const char*, void*)
// clang-format on

struct Api {
#define OPSCOPE_PYTHON_MEMBER(member, name, result, ...) result (*member)(__VA_ARGS__);
  OPSCOPE_PYTHON_ENTRIES(OPSCOPE_PYTHON_MEMBER)
#undef OPSCOPE_PYTHON_MEMBER
};

// An error when the process has no CPython.
Result<Api> find_api();

}  // namespace opscope::python
