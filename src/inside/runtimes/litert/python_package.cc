// The Python package has its own copy of LiteRT, which exports nothing but is not stripped. The probe wraps the Python
// functions that open models, and installs a profiler in each Interpreter.

#include "inside/probe/late_runs.h"
#include "inside/probe/patch.h"
#include "inside/probe/private_symbols.h"
#include "inside/probe/python.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/litert/compiled_models.h"
#include "inside/runtimes/litert/probe.h"

namespace opscope::litert {
namespace {

using python::Object;

// Stands in for a tflite::Profiler, so its virtual methods must stay in the same order as that class's.
class InterpreterProfiler {
 public:
  InterpreterProfiler(const std::shared_ptr<const OpenedModel>& model, const void* interpreter)
      : watcher(model, SubgraphFinder(model->structure).in_interpreter(interpreter)) {}
  virtual ~InterpreterProfiler() = default;
  virtual uint32_t begin_event(const char* tag, int type, int64_t node, int64_t subgraph) {
    return watcher.begin_event(tag, type, node, subgraph, 0, true);
  }
  virtual void end_event_with_data(uint32_t handle, int64_t /*first*/, int64_t /*second*/) { end_event(handle); }
  virtual void end_event(uint32_t handle) {
    watcher.end_event(handle);
    watcher.await_delegate();
  }
  virtual void add_event(const char* tag, int type, uint64_t metric, int64_t /*first*/, int64_t /*second*/) {
    watcher.add_event(tag, type, metric);
  }
  virtual void add_event_with_data(const char* /*tag*/, int /*type*/, const void* /*data*/) {}

  Watcher watcher;
};

constinit python::Api python_api{};
using SetProfiler = void(void* interpreter, InterpreterProfiler*);
constinit SetProfiler* set_profiler = nullptr;

// The profiler of each interpreter, keyed by its Python object. A profiler is freed only when a new interpreter gets
// the same address. The GIL guards the map.
std::map<Object*, std::unique_ptr<InterpreterProfiler>>& profilers() {
  static auto* by_object = new std::map<Object*, std::unique_ptr<InterpreterProfiler>>;
  return *by_object;
}

template <bool is_path>
std::shared_ptr<const OpenedModel> model_among(Object* arguments, ssize_t position) {
  const auto bytes = python::bytes_of(python_api, python_api.tuple_item(arguments, position), is_path);
  if (!bytes) return std::make_shared<OpenedModel>();
  return is_path ? open_model_file(std::string(bytes->view).c_str()) : open_model_bytes(bytes->view);
}

// Creates an interpreter and installs our profiler at once. The XNNPACK delegate is applied when tensors are first
// allocated, and it times its operators only if a profiler is already installed.
template <bool is_path>
Object* create_interpreter(Object* real, Object* arguments, Object* keywords) {
  Object* wrapper = python_api.call(real, arguments, keywords);
  profilers().erase(wrapper);
  if (wrapper == nullptr || is_detached()) return wrapper;
  const python::Owned address(python_api, python_api.call_method(wrapper, "interpreter", nullptr));
  if (!address) return wrapper;
  void* interpreter = reinterpret_cast<void*>(python_api.as_integer(address.get()));
  auto& profiler = profilers()[wrapper] =
      std::make_unique<InterpreterProfiler>(model_among<is_path>(arguments, 0), interpreter);
  set_profiler(interpreter, profiler.get());
  return wrapper;
}

// The interpreter's events do not say whether an invocation failed, but Invoke then raises an exception.
Object* invoke_interpreter(Object* real, Object* arguments, Object* keywords) {
  Object* interpreter = python_api.tuple_size(arguments) > 0 ? python_api.tuple_item(arguments, 0) : nullptr;
  if (!profilers().contains(interpreter)) {
    const LateRun run(interpreter, probe.runtime);
    Object* result = python_api.call(real, arguments, keywords);
    run.fail_if(result == nullptr);
    return result;
  }
  Watcher& watcher = profilers()[interpreter]->watcher;
  Object* result = python_api.call(real, arguments, keywords);
  const std::optional<OpenRun> marked = watcher.take_run();
  if (result != nullptr) return result;
  if (marked) {
    marked->fail();
  } else {
    Invocation(watcher.model()).fail();  // The call was refused before the interpreter began.
  }
  return result;
}

template <bool is_path>
Object* create_compiled_model(Object* real, Object* arguments, Object* keywords) {
  if (is_detached()) return python_api.call(real, arguments, keywords);
  const auto model = model_among<is_path>(arguments, 1);
  const Scoped opened(compiling, &model);
  return python_api.call(real, arguments, keywords);
}

constinit std::atomic<bool> are_interpreters_wrapped = false;
constinit std::atomic<bool> are_compiled_models_wrapped = false;

void wrap_interpreters(Object* module) {
  are_interpreters_wrapped = true;
  static constinit auto functions = std::to_array<python::MethodDefinition>(
      {{"CreateWrapperFromFile", create_interpreter<true>}, {"CreateWrapperFromBuffer", create_interpreter<false>}});
  static constinit auto methods = std::to_array<python::MethodDefinition>({{"Invoke", invoke_interpreter}});
  python::wrap_functions(python_api, module, functions);
  python::wrap_methods(python_api, module, "InterpreterWrapper", methods);
}

void wrap_compiled_models(Object* module) {
  are_compiled_models_wrapped = true;
  static constinit auto functions =
      std::to_array<python::MethodDefinition>({{"CreateCompiledModelFromFile", create_compiled_model<true>},
                                               {"CreateCompiledModelFromBuffer", create_compiled_model<false>}});
  python::wrap_functions(python_api, module, functions);
}

}  // namespace

Result<> attach_python(const Library& library) {
  python_api = TRY(python::find_api());
  constexpr std::array<std::string_view, 1> names = {"_ZN6tflite4impl11Interpreter11SetProfilerEPNS_8ProfilerE"};
  const auto found = find_private_symbols(library, names);
  if (found[0].empty()) return fail(ErrorId::unsupported, "its Python package is stripped of its symbols");
  if (set_profiler != nullptr)
    return fail(ErrorId::unsupported, "it is a second copy of its Python package in one process");
  set_profiler = reinterpret_cast<SetProfiler*>(found[0].data());
  TRY(redirect_import(library, "clock_gettime", reinterpret_cast<uintptr_t>(read_clock)));
  TRY(python::when_imported<wrap_interpreters>(library, python_probe.symbols));
  TRY(watch_hidden_api(library));
  return python::when_imported<wrap_compiled_models>(library, "Wrapped_PyInit__pywrap_litert_compiled_model_wrapper");
}

// A program may never import the second module, so the GIL is taken to look for the two only once in an attachment.
void watch_imported_package() {
  static constinit uint64_t looked_in = 0;
  if (std::exchange(looked_in, attachment.number) == attachment.number) return;
  python::with_imported(python_api, "ai_edge_litert._pywrap_litert_interpreter_wrapper", "InterpreterWrapper",
                        [](Object* module) {
                          if (!are_interpreters_wrapped) wrap_interpreters(module);
                        });
  python::with_imported(python_api, "ai_edge_litert._pywrap_litert_compiled_model_wrapper",
                        "CreateCompiledModelFromFile", [](Object* module) {
                          if (!are_compiled_models_wrapped) wrap_compiled_models(module);
                        });
}

}  // namespace opscope::litert
