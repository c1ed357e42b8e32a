#include "outside/targets/remote/send_model.h"

#include "common/base/npy.h"
#include "common/base/text.h"
#include "outside/targets/prepared_model.h"
#include "outside/targets/read_examples.h"
#include "outside/targets/remote/kit.h"
#include "outside/targets/remote/runtime_bundle.h"

namespace opscope {
namespace {

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

// `given` is the path of the first of `files`, and may go on past it, as FILE:FUNCTION does. The others are in or under
// its folder. Returns `given` as a path on the target.
Result<std::string> send_files(Connection& connection, const std::string& given, std::span<const Path> files,
                               std::string_view what) {
  const std::string given_folder = Path(files[0]).remove_filename();
  Bundle bundle;
  for (const Path& file : files) {
    // The runtime says what is wrong with a file that is missing or elsewhere, as it does in a local run.
    if (!file.native().starts_with(given_folder)) continue;
    const Path name = Path(file.native().substr(given_folder.size())).lexically_normal();
    if (stays_inside(name) && is_file(file)) bundle[name] = file;
  }
  const std::string folder = TRY(connection.send(bundle, what)) / "";
  connection.note_path(folder, given_folder);
  return folder + given.substr(given_folder.size());
}

Result<std::string> send_file(Connection& connection, const std::string& given, std::string_view what) {
  return send_files(connection, given, std::array{Path(given)}, what);
}

// The value of --input may be numbers or a text too, and a file of that name must not take their place.
bool names_array(const std::string& value) {
  const auto file = MappedFile::open(value);
  return file && (file->bytes().starts_with(npy_magic) || lowercase(value).ends_with(".npy"));
}

Result<std::string> send_examples(Connection& connection, const std::string& given, std::span<const Path> files) {
  if (is_file(given)) return send_file(connection, given, "the inputs");
  Bundle bundle;
  for (const Path& file : files) bundle[file.filename()] = file;
  std::string folder = TRY(connection.send(bundle, "the inputs"));
  connection.note_path(folder + "/", Path(given) / "");
  connection.note_path(folder, given);
  return folder;
}

Result<std::string> send_bundled_runtime(Connection& connection, const Runtime& runtime, const RuntimeBundle& bundle) {
  std::string library = TRY(connection.send(bundle.files, runtime.title)) / bundle.library;
  connection.note_path(library, bundle.files.at(bundle.library));
  return library;
}

Result<std::string> check_python_package(Connection& connection, const Runtime& runtime, const std::string& given) {
  auto found = connection.find_runtime(runtime.name, given);
  if (found || found.error().id != ErrorId::runtime_missing || !given.empty()) return found;
  const LibraryLocation& location = runtime.running->library;
  return fail(ErrorId::runtime_missing,
              fmt::format("{}: {} needs the target's own Python package, and no python3 there has {}",
                          connection.target(), runtime.title, location.python_package),
              fmt::format("install it there ({}), or give its folder there with --runtime-lib", location.install));
}

}  // namespace

Result<std::string> send_runtime(Connection& connection, const Runtime& runtime, const std::string& given) {
  if (runtime.running->worker == WorkerKind::embedded) return given;
  if (runtime.running->worker == WorkerKind::python) return check_python_package(connection, runtime, given);
  const std::string& architecture = connection.architecture();
  const bool prefers_ours = !given.empty() || is_our_architecture(architecture);
  auto ours = prefers_ours ? bundle_local_runtime(runtime, given, architecture)
                           : bundle_runtime_from_wheel(runtime, architecture);
  if (!prefers_ours || !ours) {
    auto theirs = connection.find_runtime(runtime.name, given);
    const bool names_no_file_here = !given.empty() && !is_file(given) && ours.error().id == ErrorId::runtime_missing;
    if (theirs || theirs.error().id != ErrorId::runtime_missing || names_no_file_here) return theirs;
  }
  if (ours) return send_bundled_runtime(connection, runtime, *ours);
  Error error = ours.error();
  const bool is_on_neither = prefers_ours && error.id == ErrorId::runtime_missing && given.empty();
  error.message = fmt::format("{}: {}{}", connection.target(),
                              is_on_neither ? "it has no copy of its own, and on this machine " : "", error.message);
  return tl::unexpected(std::move(error));
}

Result<ModelOptions> send_model(Connection& connection, ModelOptions options) {
  const ModelFormat& format = format_of(options.model);
  TRY(read_source_model(format, options.model, options.settings));
  const Runtime& runtime = *TRY(choose_runtime(format, options.model, options.runtime));
  std::vector<Path> examples;
  if (!options.examples.empty()) examples = TRY(list_examples(options.examples));

  TRY(connection.open());
  options.runtime_library = TRY(send_runtime(connection, runtime, options.runtime_library));
  const std::vector<Path> files =
      format.files != nullptr ? format.files(options.model) : std::vector<Path>{options.model};
  if (!files.empty()) options.model = TRY(send_files(connection, options.model, files, "the model"));
  for (auto& [key, value] : options.settings) {
    if (std::ranges::count(runtime.running->file_settings, key) != 0 && is_file(value))
      value = TRY(send_file(connection, value, key));
  }
  for (Setting& input : options.inputs) {
    if (names_array(input.value)) input.value = TRY(send_file(connection, input.value, "the inputs"));
  }
  if (!options.examples.empty()) options.examples = TRY(send_examples(connection, options.examples, examples));
  return options;
}

ModelOptions with_given_paths(const Connection& connection, ModelOptions options, const ModelOptions& given) {
  options.model = given.model;
  options.runtime_library = given.runtime_library;
  options.examples = given.examples;
  for (auto* settings : {&options.settings, &options.inputs}) {
    for (Setting& setting : *settings) setting.value = connection.as_given(setting.value);
  }
  return options;
}

}  // namespace opscope
