// The C++ half of the workers that are written in Python, for runtimes without a stable C API. python/bridge.py loads
// this library and passes it a runner's methods as callbacks. So inputs, timing and messages work as in every other
// worker.

#include "common/base/text.h"
#include "common/tracefile/recorder.h"
#include "inside/runner/python_stack.h"
#include "inside/runner/runner.h"

namespace opscope {
namespace {

// The runner's methods, in the order of Bridge.serve. Each returns 0, or calls opscope_python_set_error and returns 1.
struct Steps {
  int (*prepare)(const char* library, int threads);
  int (*set)(const char* key, const char* value);
  int (*load)(const char* model);  // Calls opscope_python_declare for each input.
  // May fill `data` with the model's example input, and then sets `given`.
  int (*bind)(void* data, size_t size, const int64_t* dims, size_t rank, bool* given);
  int (*invoke)(bool profiled);
  int (*ask_if_compiled)(bool* compiled);
  int (*finish)(bool* used_device);  // Calls opscope_python_declare for each output.
  int (*locate)(size_t output, const void** data);
};

Error last_error;
std::string runtime_version;
std::vector<InputSpec> declared;
std::optional<PythonStack> python_stack;

Result<> check(int failed) { return failed == 0 ? Result<>() : tl::unexpected(last_error); }

class PythonRunner : public Runner {
 public:
  explicit PythonRunner(const Steps& steps) : steps_(steps) {}

  Result<std::string> prepare(const LoadRequest& request) override {
    TRY(check(steps_.prepare(request.library.c_str(), request.threads)));
    for (const Setting& setting : request.settings) TRY(check(steps_.set(setting.key.c_str(), setting.value.c_str())));
    return runtime_version;
  }

  Result<std::vector<InputSpec>> load(const LoadRequest& request) override {
    TRY(about(request.model, check(steps_.load(request.model.c_str()))));
    return std::exchange(declared, {});
  }

  Result<> bind(std::vector<InputTensor>& inputs) override {
    for (InputTensor& input : inputs) {
      const Dims& dims = input.tensor.dims;
      TRY(check(steps_.bind(input.buffer.data(), input.buffer.size(), dims.data(), dims.size(), &input.given)));
    }
    return {};
  }

  Result<> invoke() override { return check(steps_.invoke(recorder::enabled())); }

  bool compiled_in_last_run() override {
    bool compiled = false;
    steps_.ask_if_compiled(&compiled);
    return compiled;
  }

  void add_to_position(Position& position) const override {
    if (python_stack) python_stack->add_to(position);
  }

  Result<Finished> finish() override {
    Finished finished;
    TRY(check(steps_.finish(&finished.used_device)));
    for (const InputSpec& output : std::exchange(declared, {}))
      finished.outputs.push_back({output.name, {output.tensor.type, output.default_dims}});
    return finished;
  }

  OutputData output(size_t index) override {
    OutputData place;
    steps_.locate(index, &place.data);
    return place;
  }

 private:
  const Steps& steps_;
};

}  // namespace
}  // namespace opscope

using namespace opscope;

// `id` is one of error_names. Any other becomes "internal".
extern "C" [[gnu::visibility("default")]] void opscope_python_set_error(const char* id, const char* message,
                                                                        const char* hint) {
  const auto* found = std::ranges::find(error_names, std::string_view(id));
  last_error = {found == error_names.end() ? ErrorId::internal : static_cast<ErrorId>(found - error_names.begin()),
                message, hint};
}

extern "C" [[gnu::visibility("default")]] void opscope_python_set_version(const char* version) {
  runtime_version = version;
}

// Describes the next input or output. `type` is an ElementType, whose numbers are ONNX's.
//
// If `symbols` is null, `dims` are those of an example. Every dimension then counts as free, because only running the
// model shows which sizes it accepts. Otherwise only negative ones are free, and `symbols` has a line for each.
extern "C" [[gnu::visibility("default")]] void opscope_python_declare(const char* name, int type, const int64_t* dims,
                                                                      size_t rank, const char* symbols) {
  InputSpec& spec = declared.emplace_back(InputSpec{name, {static_cast<ElementType>(type), {dims, dims + rank}}});
  if (symbols == nullptr) {
    spec.default_dims = std::exchange(spec.tensor.dims, Dims(rank, -1));
  } else {
    for (const std::string_view symbol : split(symbols, '\n')) spec.symbols.emplace_back(symbol);
  }
}

// Fills a PythonStack. `symbols` has a line "PREFIX=NAME" for each operator, and `folders` a line for each folder.
extern "C" [[gnu::visibility("default")]] void opscope_python_describe_stack(const char* symbols,
                                                                             const char* library_word, int signal,
                                                                             int fd, const char* folders) {
  python_stack = {.library_word = library_word, .traceback_signal = signal, .traceback_fd = fd};
  for (const std::string_view line : split(symbols, '\n'))
    python_stack->operator_symbols.push_back(parse_setting(std::string(line)));
  for (const std::string_view folder : split(folders, '\n')) python_stack->skipped_folders.emplace_back(folder);
}

extern "C" [[gnu::visibility("default")]] int opscope_python_serve(const void* steps) {
  PythonRunner runner(*static_cast<const Steps*>(steps));
  return serve(runner);
}
