#include "outside/targets/remote/kit.h"

#include <sys/utsname.h>

#include <algorithm>

#include "common/base/text.h"
#include "outside/machine/cache_folder.h"
#include "outside/measure/installation.h"
#include "outside/targets/remote/shared_libraries.h"

namespace opscope {
namespace {

void add_folder(Bundle& files, const Path& root, std::string_view folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(root / folder, error), end; !error && entry != end;
       entry.increment(error)) {
    // A link such as libcpuinfo.so is only for the linker.
    const bool is_for_linker = entry->is_symlink() && entry->path().extension() == ".so";
    if (entry->is_regular_file() && !is_for_linker && entry->path().extension() != ".pyc")
      files[entry->path().lexically_relative(root)] = entry->path();
  }
}

Bundle files_of_installation(const Path& root) {
  Bundle files = {{"bin/opscope", root / "bin/opscope"}, {"lib/libopscope.so.1", root / "lib/libopscope.so.1"}};
  add_folder(files, root, "lib/opscope");
  return files;
}

// This machine's C library is sent, and not the one in a wheel, because a runtime that was built here may need it.
Result<> add_our_system_libraries(Bundle& files) {
  const ElfFile command = TRY(read_elf(files["bin/opscope"]));
  Bundle needed = libraries_needed_by(files);
  for (const std::string_view name : c_libraries) {
    if (Path library = find_shared_library(std::string(name), command); !library.empty())
      needed.emplace(name, std::move(library));
  }
  for (const auto& [name, path] : needed) {
    if (!files.contains("lib/opscope/" + name) && !files.contains("lib/" + name))
      files[Path(kit_system_folder) / name] = path;
  }
  return {};
}

std::string pip_command(const std::string& architecture) {
  return fmt::format("pip install --upgrade --target {} --no-deps --only-binary=:all: --python-version 3.11",
                     shell_word(wheel_folder(architecture).native()));
}

}  // namespace

bool is_our_architecture(const std::string& architecture) {
  utsname system{};
  uname(&system);
  return architecture == system.machine;
}

Path wheel_folder(const std::string& architecture) { return cache_folder() / "targets" / architecture; }

Result<Kit> kit_for(const std::string& architecture) {
  const bool is_ours = is_our_architecture(architecture);
  const Path root = is_ours ? installation_root() : wheel_folder(architecture) / "opscope";
  Kit kit{files_of_installation(root)};
  if (is_ours) {
    kit.files["bin/opscope"] = command_path();
    TRY(add_our_system_libraries(kit.files));
  } else if (const auto command = read_elf(root / "bin/opscope"); command && command->architecture == architecture) {
    add_folder(kit.files, root, kit_system_folder);
  } else {
    return fail(ErrorId::wrong_architecture,
                fmt::format("its processor is {0}, and there is no opscope for {0} in {1}", architecture,
                            wheel_folder(architecture).native()),
                how_to_get_kit(architecture));
  }
  for (const auto& [name, path] : kit.files) {
    if (is_loader(Path(name).filename().native())) kit.loader = name;
  }
  if (kit.loader.empty()) {
    return fail(ErrorId::installation, fmt::format("the C library's loader for {} was not found", root.native()),
                is_ours ? "--on needs a host with the GNU C library" : how_to_get_kit(architecture));
  }
  return kit;
}

std::string how_to_get_kit(const std::string& architecture) {
  const std::string libraries = shell_word((wheel_folder(architecture) / "opscope/lib").native());
  const std::string from_wheel =
      fmt::format("{0} --platform manylinux_2_28_{1} opscope-{2}-*_{1}.whl && tar -xf {3}/system.tar -C {3}",
                  pip_command(architecture), architecture, OPSCOPE_VERSION, libraries);
  if (architecture != "aarch64") return "unpack its wheel: " + from_wheel;
  return "run make aarch64 in opscope's source, or unpack its wheel: " + from_wheel;
}

// pip takes only the tags that it is given, apart from the three that have older names.
std::string command_to_fetch(std::string_view wheel, const std::string& architecture) {
  return fmt::format("{0} --platform manylinux_2_28_{1} --platform manylinux_2_27_{1} --platform manylinux2014_{1} {2}",
                     pip_command(architecture), architecture, wheel);
}

}  // namespace opscope
