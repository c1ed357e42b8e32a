#include "outside/targets/remote/runtime_bundle.h"

#include <algorithm>

#include "outside/targets/library_search.h"
#include "outside/targets/remote/kit.h"
#include "outside/targets/remote/shared_libraries.h"

namespace opscope {
namespace {

// A library and its links all have one soname, so each is added once.
void add_plugins(Bundle& files, const Path& folder, std::string_view prefix) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (!entry.path().filename().native().starts_with(prefix)) continue;
    if (const auto plugin = read_elf(entry.path())) files.emplace(plugin->name, entry.path());
  }
}

}  // namespace

Result<RuntimeBundle> bundle_local_runtime(const Runtime& runtime, const std::string& given,
                                           const std::string& architecture) {
  const Path library = TRY(worker_for(runtime, given)).load.library;
  const ElfFile elf = TRY(read_elf(library));
  if (elf.architecture != architecture) {
    return fail(ErrorId::wrong_architecture,
                fmt::format("its processor is {}, but {} is for {}", architecture, library.native(), elf.architecture),
                fmt::format("give a library for {}, or leave --runtime-lib out", architecture));
  }
  if (std::ranges::count(elf.needed, "libc.so") != 0) {
    return fail(ErrorId::unsupported, fmt::format("{} was not built for the GNU C library", library.native()),
                "opscope cannot load a library for Android or musl; give a build for Linux, which runs on Android too");
  }

  Bundle files = {{elf.name, library}};
  files.merge(libraries_needed_by(files));
  const LibraryLocation& location = runtime.running->library;
  const auto add_group = [&](std::string_view prefix) {
    for (const std::string_view folder : location.plugin_folders)
      add_plugins(files, library.parent_path() / folder, prefix);
    files.merge(libraries_needed_by(files));
  };
  for (const std::string_view prefix : location.plugin_prefixes) {
    if (std::ranges::any_of(files, [&](const auto& file) { return file.first.starts_with(prefix); })) add_group(prefix);
  }
  std::ranges::for_each(location.plugins, add_group);
  std::erase_if(files, [](const auto& file) {
    return is_loader(file.first) || std::ranges::count(c_libraries, file.first) != 0;
  });
  // A library that cannot tell its version may be in a Python package that does.
  if (const Path package = library.parent_path() / "__init__.py"; MappedFile::open(package))
    files[package.filename()] = package;
  return RuntimeBundle{std::move(files), elf.name};
}

Result<RuntimeBundle> bundle_runtime_from_wheel(const Runtime& runtime, const std::string& architecture) {
  const LibraryLocation& location = runtime.running->library;
  const Path folder = wheel_folder(architecture) / location.python_package / location.package_folder;
  if (!library_in(folder, location).empty()) return bundle_local_runtime(runtime, folder, architecture);
  return fail(ErrorId::runtime_missing,
              fmt::format("{} is not installed there, and this machine has no {} for {}", runtime.title, location.file,
                          architecture),
              location.wheel.empty()
                  ? fmt::format("install it there, or give a build for {} with --runtime-lib PATH", architecture)
                  : "fetch it with: " + command_to_fetch(location.wheel, architecture));
}

}  // namespace opscope
