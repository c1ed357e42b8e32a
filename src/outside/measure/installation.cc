#include "outside/measure/installation.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "outside/measure/launch.h"
#include "outside/measure/process.h"

namespace opscope {
namespace {

// The kernel gives the address of a program's loader, unless the loader itself was the program.
bool was_started_by_loader() { return getauxval(AT_BASE) == 0; }

Path executed_file() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

// A Raspberry Pi may have a 32-bit system on a 64-bit kernel.
bool is_system_c_library_recent() {
  static const std::string version =
      output_of({"getconf", "LONG_BIT"}) == "64\n" ? output_of({"getconf", "GNU_LIBC_VERSION"}) : "";
  return version.starts_with("glibc ") &&
         strverscmp(version.c_str(), fmt::format("glibc {}\n", gnu_get_libc_version()).c_str()) >= 0;
}

std::vector<std::string> words_with_loader(const Path& program, const std::string& library_path) {
  return {executed_file(), "--library-path", library_path, program};
}

}  // namespace

Path command_path() { return was_started_by_loader() ? Path(program_invocation_name) : executed_file(); }

Path installation_root() { return command_path().parent_path().parent_path(); }

Result<Path> installed_file(std::string_view name) {
  Path path = installation_root() / "lib" / name;
  if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  return fail(ErrorId::installation, fmt::format("{} is missing", path.native()),
              "keep bin/ and lib/ together, or link to opscope instead of copying it");
}

Result<Path> worker_program(std::string_view name) { return installed_file(fmt::format("opscope/worker-{}", name)); }

std::string kit_library_path(const Path& root) {
  return fmt::format("{}:{}", (root / kit_system_folder).native(), (root / "lib/opscope").native());
}

Descriptor unnamed_file() {
  if (!was_started_by_loader()) return Descriptor(memfd_create("opscope", MFD_CLOEXEC));
  std::string path = Path(environment_variable("TMPDIR")) / "opscope-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (file) unlink(path.c_str());
  return file;
}

std::vector<std::string> words_to_start(const Path& program, const Path& library) {
  if (!was_started_by_loader()) return {program};
  const Path root = installation_root();
  if (library.empty()) return words_with_loader(program, kit_library_path(root));
  // A runtime that was sent has a folder beside the kit's, which holds all that it needs apart from the C library.
  const Path folder = library.parent_path();
  if (folder.parent_path() != root.parent_path()) return words_to_start_on_system(program);
  return words_with_loader(program, folder.native() + ":" + kit_library_path(root));
}

std::vector<std::string> words_to_start_on_system(const Path& program) {
  if (!was_started_by_loader() || is_system_c_library_recent()) return {program};
  const std::string user_folders = environment_variable("LD_LIBRARY_PATH");
  return words_with_loader(program,
                           kit_library_path(installation_root()) + (user_folders.empty() ? "" : ":" + user_folders));
}

}  // namespace opscope
