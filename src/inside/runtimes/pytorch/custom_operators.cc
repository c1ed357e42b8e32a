#include "inside/runtimes/pytorch/custom_operators.h"

#include "inside/runtimes/pytorch/compiled_sites.h"
#include "inside/runtimes/pytorch/operator_ids.h"
#include "inside/runtimes/pytorch/scripts.h"

namespace opscope::pytorch {
namespace {

// `self` is a tuple of the function that dispatches an operator and the operator's name, as bytes. The call is only
// timed. Sending it through the C++ dispatcher would show its shapes too, but that one converts the arguments.
python::Object* dispatch_in_span(python::Object* self, python::Object* arguments, python::Object* keywords) {
  python::Object* real = interpreter.tuple_item(self, 0);
  if (!recorder::enabled() || hides_operators) return interpreter.call(real, arguments, keywords);
  const auto name = python::bytes_of(interpreter, interpreter.tuple_item(self, 1), false);
  if (!name) return interpreter.call(real, arguments, keywords);
  const recorder::Scope span(site_of_operator(name->view));
  return interpreter.call(real, arguments, keywords);
}

// Returns the pair `functions` with its first member wrapped, or null if anything is not as expected.
python::Object* with_timed_dispatch(python::Object* functions, python::Object* handle) {
  static constinit python::MethodDefinition definition{"dispatch", dispatch_in_span};
  if (handle == nullptr || interpreter.tuple_size(functions) != 2) return nullptr;
  const python::Owned schema(interpreter, interpreter.call_method(handle, "schema", nullptr));
  const python::Owned name(interpreter, schema ? interpreter.get_attribute(schema.get(), "name") : nullptr);
  const python::Owned bytes(interpreter, name ? interpreter.call_method(name.get(), "encode", nullptr) : nullptr);
  const python::Owned self(
      interpreter, bytes ? interpreter.new_tuple(2, interpreter.tuple_item(functions, 0), bytes.get()) : nullptr);
  const python::Owned timed(interpreter, self ? interpreter.new_function(&definition, self.get(), nullptr) : nullptr);
  return timed ? interpreter.new_tuple(2, timed.get(), interpreter.tuple_item(functions, 1)) : nullptr;
}

// `real` takes an operator's handle first, and returns the functions that dispatch and redispatch that operator.
python::Object* make_dispatch_functions(python::Object* real, python::Object* arguments, python::Object* keywords) {
  python::Object* functions = interpreter.call(real, arguments, keywords);
  if (functions == nullptr) return nullptr;
  python::Object* timed = with_timed_dispatch(functions, interpreter.tuple_item(arguments, 0));
  if (timed == nullptr) {
    interpreter.clear_error();
    return functions;
  }
  interpreter.release(functions);
  return timed;
}

}  // namespace

void watch_custom_operators(python::Object* module) {
  static constinit python::MethodDefinition maker{"_dispatch_make_pyobj_dispatch_fns", make_dispatch_functions};
  python::wrap_functions(interpreter, module, {&maker, 1});
}

}  // namespace opscope::pytorch
