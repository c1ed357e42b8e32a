#include "outside/runtimes/model_format.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/models/builtins.h"
#include "common/models/onnx_reader.h"
#include "common/models/onnx_skeleton.h"
#include "outside/measure/worker.h"
#include "outside/runtimes/runtime.h"

namespace opscope {
namespace {

SourceModel source_of(Graph graph) {
  const std::vector<std::string> inputs = graph.names(graph.inputs);
  return {.graph = std::move(graph), .input_count = inputs.size(), .input_names = {inputs.begin(), inputs.end()}};
}

Result<SourceModel> read_builtin(const std::string& model, std::span<const Setting> settings) {
  return source_of(TRY(build_builtin(model, without_variables({settings.begin(), settings.end()}))).graph);
}

std::string what_opscope_runs() {
  std::vector<std::string_view> extensions = known_spellings();
  std::erase_if(extensions, [](std::string_view spelling) { return !spelling.starts_with('.'); });
  return fmt::format("opscope runs these files: {}", fmt::join(extensions, ", "));
}

Result<SourceModel> read_onnx_file(const std::string& model, std::span<const Setting> /*settings*/) {
  auto graph = read_onnx(model);
  if (!graph && graph.error().id == ErrorId::unknown_format) graph.error().hint += "; " + what_opscope_runs();
  if (!graph) return tl::unexpected(graph.error());
  return source_of(std::move(*graph));
}

std::vector<Path> files_of_onnx_model(const std::string& model) {
  std::vector<Path> files = {model};
  if (const auto file = MappedFile::open(model)) {
    for (const std::string_view weights : weight_files(file->bytes()))
      files.push_back(Path(model).replace_filename(weights));
  }
  return files;
}

Result<SourceModel> read_tflite_file(const std::string& model, std::span<const Setting> /*settings*/) {
  const MappedFile file = TRY(MappedFile::open(model));
  SourceModel source{.tflite = TRY(about(model, tflite::parse(file.bytes())))};
  const auto& inputs = source.tflite->signatures[0].inputs;
  source.input_count = inputs.size();
  for (const tflite::Signature& signature : source.tflite->signatures) {
    for (const tflite::Value& input : signature.inputs) source.input_names.insert(input.name);
  }
  source.has_quantized_input =
      std::ranges::any_of(inputs, [](const tflite::Value& input) { return input.quantization.scale != 0; });
  return source;
}

const ModelFormat* format_claiming(const std::string& model) {
  const auto file = MappedFile::open(model);
  for (const ModelFormat* format : known_formats()) {
    if (format->claims != nullptr && format->claims(model, file ? file->bytes() : "")) return format;
  }
  return nullptr;
}

}  // namespace

constexpr ModelFormat builtin_format = {
    .plural = "the built-in models",
    .spelling = "builtin:NAME",
    .claims = [](const std::string& model, std::string_view) { return is_builtin(model); },
    .read = read_builtin,
    .files = [](const std::string&) { return std::vector<Path>(); }};

constexpr ModelFormat onnx_format = {
    .plural = "ONNX files", .spelling = ".onnx", .read = read_onnx_file, .files = files_of_onnx_model};

constexpr ModelFormat tflite_format = {
    .plural = ".tflite files",
    .spelling = ".tflite",
    .claims = [](const std::string&, std::string_view bytes) { return tflite::is_model(bytes); },
    .read = read_tflite_file};

std::vector<const ModelFormat*> known_formats() {
  std::vector<const ModelFormat*> formats;
  for (const Runtime* runtime : runnable_runtimes()) {
    for (const ModelFormat* format : runtime->running->formats) {
      if (std::ranges::count(formats, format) == 0) formats.push_back(format);
    }
  }
  return formats;
}

std::vector<std::string_view> known_spellings() {
  std::vector<std::string_view> spellings;
  for (const ModelFormat* format : known_formats()) {
    if (std::ranges::count(spellings, format->spelling) == 0) spellings.push_back(format->spelling);
  }
  return spellings;
}

const ModelFormat& format_of(const std::string& model) {
  const ModelFormat* claimed = format_claiming(model);
  return claimed != nullptr ? *claimed : onnx_format;
}

bool is_meant_as_model(const std::string& name) {
  const std::string extension = lowercase(Path(name).extension().native());
  const auto formats = known_formats();
  return format_claiming(name) != nullptr ||
         std::ranges::any_of(formats, [&](const ModelFormat* format) { return format->spelling == extension; }) ||
         read_onnx(name).has_value();
}

Result<SourceModel> read_source_model(const ModelFormat& format, const std::string& model,
                                      std::span<const Setting> settings) {
  return format.read == nullptr ? SourceModel() : format.read(model, settings);
}

}  // namespace opscope
