#include "inside/probe/python.h"

#include "inside/probe/library.h"

namespace opscope::python {

Result<Api> find_api() {
  const auto interpreter = library_at(find_anywhere<void>("PyObject_Call"));
  if (!interpreter) return fail("the process has no CPython");
  Api api{};
#define OPSCOPE_PYTHON_FIND(member, name, result, ...)        \
  api.member = interpreter->find<result(__VA_ARGS__)>(#name); \
  if (api.member == nullptr) return fail("this Python has no " #name);
  OPSCOPE_PYTHON_ENTRIES(OPSCOPE_PYTHON_FIND)
#undef OPSCOPE_PYTHON_FIND
  return api;
}

}  // namespace opscope::python
