// The descriptor of PyTorch, which runs exported programs, compiled packages and Python functions in a Python worker.

#include "common/base/text.h"
#include "common/base/variables.h"
#include "outside/measure/installation.h"
#include "outside/runtimes/pytorch/parts.h"

namespace opscope::pytorch {
namespace {

// An exported program is a zip file, which lists the names of its members at its end.
bool is_exported_program(const std::string& model, std::string_view bytes) {
  const std::string_view end = bytes.substr(bytes.size() - std::min<size_t>(bytes.size(), 4096));
  return bytes.size() >= 8 && bytes.starts_with("PK") &&
         (contains(end, "archive_format") || contains(end, "serialized_exported_program") ||
          lowercase(model).ends_with(".pt2"));
}

// A package also has compiled code. Its list of members grows with its kernels on a GPU, and with its weights.
bool is_compiled_package(const std::string& /*model*/, std::string_view bytes) {
  constexpr size_t longest_list = size_t{1} << 20;
  return bytes.starts_with("PK") &&
         contains(bytes.substr(bytes.size() - std::min(bytes.size(), longest_list)), "data/aotinductor/");
}

bool is_python_function(const std::string& model, std::string_view /*bytes*/) {
  return model.ends_with(".py") || (contains(model, ".py:") && !std::filesystem::exists(model));
}

Path script_of(const std::string& model) { return model.substr(0, model.rfind(".py:") + 3); }

// A script may import the modules beside it.
std::vector<Path> script_and_modules(const std::string& model) {
  std::vector<Path> files = {script_of(model)};
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("." / files[0].parent_path(), ignored)) {
    if (entry.path().extension() == ".py") files.push_back(Path(files[0]).replace_filename(entry.path().filename()));
  }
  return files;
}

Result<SourceModel> check_python_function(const std::string& model, std::span<const Setting> /*settings*/) {
  if (model.ends_with(".py")) {
    return fail(ErrorId::usage, fmt::format("{}: name the function that builds the model", model),
                fmt::format("as in {}:FUNCTION", model));
  }
  TRY(MappedFile::open(script_of(model)));
  return SourceModel{};
}

constexpr ModelFormat package_format = {
    .plural = "AOTInductor packages", .spelling = ".pt2", .claims = is_compiled_package};
constexpr ModelFormat exported_format = {
    .plural = ".pt2 files", .spelling = ".pt2", .claims = is_exported_program, .has_example_inputs = true};
constexpr ModelFormat function_format = {.plural = "Python functions",
                                         .spelling = "FILE.py:FUNCTION",
                                         .claims = is_python_function,
                                         .read = check_python_function,
                                         .has_example_inputs = true,
                                         .files = script_and_modules};

Result<std::vector<Setting>> environment(const RecordingSetup& setup, Warnings& /*warnings*/) {
  return std::vector<Setting>{{modules_variable, setup.names_modules ? "1" : ""}};
}

}  // namespace

Runtime descriptor() {
  return {
      .name = "pytorch",
      .title = "PyTorch",
      .running =
          Running{.formats = {&package_format, &exported_format, &function_format},
                  .worker = WorkerKind::python,
                  .library = {.file = "libtorch_cpu.so", .python_package = "torch", .install = "pip install torch"}},
      .probe = ProbeSupport{.sees = "operators, compiled kernels, modules, oneDNN, MACs; record: from 2.4",
                            .names_modules = true,
                            .environment = environment},
      .dialects = own_dialects(),
      .tuning = tuning(),
      .advice = advice(),
      .observing = observing()};
}

}  // namespace opscope::pytorch
