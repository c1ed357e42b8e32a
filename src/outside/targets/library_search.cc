#include "outside/targets/library_search.h"

#include <algorithm>

#include "common/base/text.h"
#include "outside/measure/installation.h"
#include "outside/measure/launch.h"
#include "outside/measure/pythons.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

// The folder in which this interpreter's copy of the package keeps the library. Empty when it has no such package.
Path library_folder_of(const Path& python, const LibraryLocation& location) {
  if (location.python_package.empty()) return {};
  const Path package = package_folder(python, location.python_package);
  return package.empty() ? Path() : package / location.package_folder;
}

std::string library_in_environment(const LibraryLocation& location) {
  for (const auto& [prefix, python] : active_environments()) {
    for (const Path& folder : {library_folder_of(python, location), prefix / "lib"}) {
      if (std::string library = library_in(folder, location); !library.empty()) return library;
    }
  }
  return library_in(library_folder_of("python3", location), location);
}

std::string library_on_loader_path(const LibraryLocation& location) {
  const std::string folders = environment_variable("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(folders, ':')) {
    if (std::string library = library_in(folder, location); !library.empty()) return library;
  }
  for (const Path& library : system_libraries()) {
    if (library.filename().native().starts_with(location.file)) return library;
  }
  return {};
}

// `given` is the library's file, a folder that holds it, or empty.
Result<std::string> find_library(const Runtime& runtime, const std::string& given) {
  const LibraryLocation& location = runtime.running->library;
  if (!given.empty()) {
    if (std::error_code ignored; fs::is_regular_file(given, ignored)) return fs::absolute(given).native();
    if (std::string library = library_in(given, location); !library.empty()) return library;
    return fail(ErrorId::runtime_missing, fmt::format("--runtime-lib {}: there is no such library", given),
                fmt::format("give the path of {}, or of its folder", location.file));
  }
  for (const auto search : {library_in_environment, library_on_loader_path}) {
    if (std::string library = search(location); !library.empty()) return library;
  }
  for (const Path& python : location.first_version.empty() ? std::vector<Path>() : pythons()) {
    const Path folder = library_folder_of(python, location);
    if (folder.empty()) continue;
    return fail(ErrorId::runtime_missing,
                fmt::format("the package {} is too old: it has no {}, and version {} or later is needed",
                            location.python_package, location.file, location.first_version),
                fmt::format("upgrade it: {} --upgrade", location.install));
  }
  return fail(
      ErrorId::runtime_missing,
      fmt::format("{} was not found: there is no {} in the active Python or conda environment, or on the loader's path",
                  runtime.name, location.file),
      fmt::format("install it ({}), activate the environment that has it, or give --runtime-lib PATH",
                  location.install));
}

// The worker runs in the active interpreter. If `given` is a path inside a copy of the package, it imports that copy.
Result<WorkerSpec> python_worker(const Runtime& runtime, const std::string& given) {
  const LibraryLocation& location = runtime.running->library;
  WorkerSpec spec{.program = TRY(installed_file(fmt::format("opscope/python/worker_{}.py", runtime.name)))};
  Path package = given.empty() ? Path() : fs::absolute(given);
  while (package.has_relative_path() && package.filename() != location.python_package) package = package.parent_path();
  if (std::error_code ignored; !given.empty() && (!package.has_relative_path() || !fs::exists(given, ignored))) {
    return fail(ErrorId::runtime_missing,
                fmt::format("--runtime-lib {}: it is not in a Python package named {}", given, location.python_package),
                "give the package's folder, or activate the environment that has it");
  }
  for (const Path& interpreter : pythons()) {
    spec.interpreter = interpreter;
    spec.load.library = given.empty() ? package_folder(interpreter, location.python_package) : package;
    if (!spec.load.library.empty()) return spec;
  }
  return fail(ErrorId::runtime_missing,
              fmt::format("{} was not found in the active Python or conda environment", runtime.name),
              fmt::format("install it ({}), or activate the environment that has it", location.install));
}

std::vector<Path> read_loader_cache() {
  // Each line looks like "\tlibz.so.1 (libc6,x86-64) => /usr/lib/libz.so.1".
  const std::string cache = output_of({"/sbin/ldconfig", "-p"});
  std::vector<Path> libraries;
  for (const std::string_view line : split(cache, '\n')) {
    if (contains(line, "=> ")) libraries.emplace_back(line.substr(line.find("=> ") + 3));
  }
  return libraries;
}

}  // namespace

// Prefers the name without a version, which sorts first and is the link that the linker would follow.
std::string library_in(const Path& folder, const LibraryLocation& location) {
  std::vector<std::string> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().native().starts_with(location.file) && entry.is_regular_file(ignored))
      found.push_back(entry.path());
  }
  return found.empty() ? "" : fs::absolute(std::ranges::min(found)).native();
}

const std::vector<Path>& system_libraries() {
  static const std::vector<Path> libraries = read_loader_cache();
  return libraries;
}

Result<WorkerSpec> worker_for(const Runtime& runtime, const std::string& given_library) {
  const Running& running = *runtime.running;
  if (running.worker == WorkerKind::python) return python_worker(runtime, given_library);
  WorkerSpec spec{.program = TRY(worker_program(runtime.name))};
  if (running.worker == WorkerKind::native) {
    spec.load.library = TRY(find_library(runtime, given_library));
  } else if (!given_library.empty()) {
    return fail(ErrorId::usage, fmt::format("{} is embedded in opscope, so --runtime-lib does not apply", runtime.name),
                fmt::format("to embed another, build with: {}", running.library.install));
  }
  return spec;
}

}  // namespace opscope
