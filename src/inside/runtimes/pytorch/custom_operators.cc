#include "inside/runtimes/pytorch/custom_operators.h"

#include "inside/runtimes/pytorch/operator_site.h"

namespace opscope::pytorch {
namespace {

constinit const python::Api* interpreter = nullptr;

// `self` is a tuple of the function that dispatches an operator and the operator's name, as bytes. The call is only
// timed. Sending it through the C++ dispatcher would show its shapes too, but that one converts the arguments.
python::Object* dispatch_in_span(python::Object* self, python::Object* arguments, python::Object* keywords) {
  const python::Api& calls = *interpreter;
  python::Object* real = calls.tuple_item(self, 0);
  const auto name = recorder::enabled() ? python::bytes_of(calls, calls.tuple_item(self, 1), false) : std::nullopt;
  if (!name) return calls.call(real, arguments, keywords);
  const recorder::Scope span(site_of_operator(name->view));
  return calls.call(real, arguments, keywords);
}

// Returns the pair `functions` with its first member wrapped, or null if anything is not as expected.
python::Object* with_timed_dispatch(python::Object* functions, python::Object* handle) {
  static constinit python::MethodDefinition definition{"dispatch", dispatch_in_span};
  const python::Api& calls = *interpreter;
  if (handle == nullptr || calls.tuple_size(functions) != 2) return nullptr;
  const python::Owned schema(calls, calls.call_method(handle, "schema", nullptr));
  const python::Owned name(calls, schema ? calls.get_attribute(schema.get(), "name") : nullptr);
  const python::Owned bytes(calls, name ? calls.call_method(name.get(), "encode", nullptr) : nullptr);
  const python::Owned self(calls, bytes ? calls.new_tuple(2, calls.tuple_item(functions, 0), bytes.get()) : nullptr);
  const python::Owned timed(calls, self ? calls.new_function(&definition, self.get(), nullptr) : nullptr);
  return timed ? calls.new_tuple(2, timed.get(), calls.tuple_item(functions, 1)) : nullptr;
}

// `real` takes an operator's handle first, and returns the functions that dispatch and redispatch that operator.
python::Object* make_dispatch_functions(python::Object* real, python::Object* arguments, python::Object* keywords) {
  const python::Api& calls = *interpreter;
  python::Object* functions = calls.call(real, arguments, keywords);
  if (functions == nullptr) return nullptr;
  python::Object* timed = with_timed_dispatch(functions, calls.tuple_item(arguments, 0));
  if (timed == nullptr) {
    calls.clear_error();
    return functions;
  }
  calls.release(functions);
  return timed;
}

}  // namespace

void watch_custom_operators(const python::Api& api, python::Object* module) {
  static constinit python::MethodDefinition maker{"_dispatch_make_pyobj_dispatch_fns", make_dispatch_functions};
  interpreter = &api;
  python::wrap_functions(api, module, {&maker, 1});
}

}  // namespace opscope::pytorch
