// The kinds of model that `run` takes. A format is not a runtime: each runtime lists the formats that it can run.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"
#include "common/base/messages.h"
#include "common/graph/graph.h"
#include "common/models/tflite_reader.h"

namespace opscope {

// The parts of a model that the command parses without a runtime. It is empty if only the runtime can read the format.
struct SourceModel {
  Graph graph;  // of a built-in model or an ONNX file
  std::optional<tflite::Model> tflite;
  std::optional<size_t> input_count;
  std::set<std::string> input_names;  // of all the model's signatures
  bool has_quantized_input = false;
};

struct ModelFormat {
  std::string_view plural;    // for messages, such as "ONNX files"
  std::string_view spelling;  // its files' extension, such as ".onnx", or else a pattern such as "builtin:NAME"

  // Whether the argument `model` is in this format. `bytes` holds the file's contents, and is empty if `model` names no
  // file. The pointer is null for ONNX, whose files have no magic number.
  bool (*claims)(const std::string& model, std::string_view bytes) = nullptr;

  // Checks and reads the model before a worker starts. Null when only the runtime reads it.
  Result<SourceModel> (*read)(const std::string& model, std::span<const Setting> settings) = nullptr;

  // Whether a model in this format includes example inputs. `compare` feeds them to the other model too.
  bool has_example_inputs = false;

  // For --on: the files that make up the model, all in or under the folder of the first. Null if `model` is the only
  // one.
  std::vector<Path> (*files)(const std::string& model) = nullptr;
};

// The formats that the command can read without a runtime. Any other is defined beside its runtime's descriptor.
extern const ModelFormat builtin_format;
extern const ModelFormat onnx_format;
extern const ModelFormat tflite_format;

// Every format that some runtime takes.
std::vector<const ModelFormat*> known_formats();
std::vector<std::string_view> known_spellings();  // each once, though formats may share one

// Detects a model's format. An unrecognised file is treated as ONNX, and the ONNX reader then reports what is wrong.
const ModelFormat& format_of(const std::string& model);

// Whether the argument `name` is a model rather than a profile, for commands that accept both. A damaged or missing
// file counts as a model if it has a model's extension.
bool is_meant_as_model(const std::string& name);

Result<SourceModel> read_source_model(const ModelFormat& format, const std::string& model,
                                      std::span<const Setting> settings);

}  // namespace opscope
