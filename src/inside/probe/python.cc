#include "inside/probe/python.h"

#include "inside/probe/library.h"

namespace opscope::python {
namespace {

// PyModuleDef, which is part of the stable ABI.
struct ModuleDefinition {
  struct Slot {
    int id;
    uintptr_t value;
  };
  ssize_t references;
  void* type;
  std::array<void*, 7> others;
  Slot* slots;
};

// The wrappers live as long as their module or class, so no reference is released.
void wrap(const Api& api, Object* owner, std::span<MethodDefinition> wrappers, bool as_methods) {
  for (MethodDefinition& definition : wrappers) {
    Object* real = api.get_attribute(owner, definition.name);
    Object* wrapper = real != nullptr ? api.new_function(&definition, real, nullptr) : nullptr;
    if (wrapper != nullptr && as_methods) wrapper = api.new_method(wrapper);
    if (wrapper == nullptr || api.set_attribute(owner, definition.name, wrapper) != 0) api.clear_error();
  }
}

}  // namespace

Result<Api> find_api() {
  const auto interpreter = library_at(find_anywhere<void>("PyObject_Call"));
  if (!interpreter) return fail(ErrorId::unsupported, "the process has no CPython");
  Api api{};
#define OPSCOPE_PYTHON_FIND(member, name, result, ...)        \
  api.member = interpreter->find<result(__VA_ARGS__)>(#name); \
  if (api.member == nullptr) return fail(ErrorId::unsupported, "this Python has no " #name);
  OPSCOPE_PYTHON_ENTRIES(OPSCOPE_PYTHON_FIND)
#undef OPSCOPE_PYTHON_FIND
  return api;
}

bool with_imported(const Api& api, const char* name, const char* member, void (*use)(Object*)) {
  if (api.is_initialized() == 0) return false;
  // The lock is released by hand. At exit, Python may end this thread by unwinding it, and it has no lock then.
  const int lock = api.take_lock();
  Object* module = api.get_item(api.imported_modules(), name);
  const bool is_imported = module != nullptr && Owned(api, api.get_attribute(module, member));
  api.clear_error();
  if (is_imported) use(module);
  api.release(module);
  api.release_lock(lock);
  return is_imported;
}

std::optional<Bytes> bytes_of(const Api& api, Object* object, bool is_path) {
  Bytes bytes;
  if (object != nullptr && is_path) {
    Object* converted = nullptr;
    api.path_as_bytes(object, static_cast<void*>(&converted));
    object = bytes.owner.emplace(api, converted).get();
  }
  char* data = nullptr;
  ssize_t size = 0;
  if (object == nullptr || api.view_bytes(object, &data, &size) != 0) {
    api.clear_error();
    return std::nullopt;
  }
  bytes.view = {data, static_cast<size_t>(size)};
  return bytes;
}

void wrap_functions(const Api& api, Object* module, std::span<MethodDefinition> wrappers) {
  wrap(api, module, wrappers, false);
}

bool wrap_methods(const Api& api, Object* module, const char* class_name, std::span<MethodDefinition> wrappers) {
  const Owned type(api, api.get_attribute(module, class_name));
  if (type) wrap(api, type.get(), wrappers, true);
  return static_cast<bool>(type);
}

uintptr_t* detail::execute_slot(Object* made) {
  constexpr int execute = 2;
  const auto* definition = reinterpret_cast<ModuleDefinition*>(made);
  if (definition->type != find_anywhere<void>("PyModuleDef_Type")) return nullptr;
  for (auto* slot = definition->slots; slot != nullptr && slot->id != 0; ++slot) {
    if (slot->id == execute) return &slot->value;
  }
  return nullptr;
}

}  // namespace opscope::python
