// OpenVINO's own model format, the IR: an .xml file with the graph, and beside it a .bin file with the weights.

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/runtimes/openvino/ir.h"
#include "outside/runtimes/openvino/parts.h"

namespace opscope::openvino {
namespace {

// A damaged file is claimed by its extension, so that the error is about XML.
bool is_ir(const std::string& model, std::string_view bytes) {
  return lowercase(Path(model).extension().native()) == ".xml" || begins_as_ir(bytes);
}

Path weights_of(const std::string& model) { return Path(model).replace_extension(".bin"); }

Result<> check_weights(const std::string& model, int64_t needed_bytes) {
  if (needed_bytes == 0) return {};
  const Path weights = weights_of(model);
  std::error_code error;
  const auto bytes = static_cast<int64_t>(std::filesystem::file_size(weights, error));
  if (error) {
    return fail(ErrorId::file, fmt::format("its weights, {}: {}", weights.native(), error.message()),
                "keep the .bin file beside the .xml file, under the same name");
  }
  if (bytes >= needed_bytes) return {};
  return fail(ErrorId::mismatch,
              fmt::format("it needs {} bytes of weights, but {} has only {}", needed_bytes, weights.native(), bytes),
              "use the .bin file that was saved with it, or copy that file again");
}

Result<SourceModel> read_ir(const std::string& model, std::span<const Setting> /*settings*/) {
  const MappedFile file = TRY(MappedFile::open(model));
  auto parsed = parse_ir(file.bytes());
  if (!parsed) parsed.error().hint = "copy the file again, or write it with openvino.save_model()";
  Ir ir = TRY(about(model, std::move(parsed)));
  TRY(about(model, check_weights(model, ir.weights_bytes)));
  const size_t inputs = ir.graph.inputs.size();
  return SourceModel{.graph = std::move(ir.graph),
                     .input_count = inputs,
                     .input_names = {ir.input_names.begin(), ir.input_names.end()}};
}

std::vector<Path> files_of_ir(const std::string& model) {
  if (std::error_code ignored; !std::filesystem::exists(weights_of(model), ignored)) return {model};
  return {model, weights_of(model)};
}

}  // namespace

constexpr ModelFormat ir_format = {
    .plural = "OpenVINO's .xml files", .spelling = ".xml", .claims = is_ir, .read = read_ir, .files = files_of_ir};

}  // namespace opscope::openvino
