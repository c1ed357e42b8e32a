#include "outside/collect/shared_files.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <functional>

namespace opscope {
namespace {

namespace fs = std::filesystem;

bool is_open_to_programs(const Path& path) {
  if (!programs_may_change_user()) return true;
  std::error_code error;
  for (Path part = fs::canonical(path, error); !error; part = part.parent_path()) {
    const fs::file_status status = fs::status(part, error);
    const fs::perms needed = fs::is_directory(status) ? fs::perms::others_exec : fs::perms::others_read;
    if ((status.permissions() & needed) == fs::perms::none) return false;
    if (!part.has_relative_path()) return true;
  }
  return false;
}

bool can_be_listed(const Path& library) { return library.native().find_first_of(" :") == std::string::npos; }

// Creates the folder if it is missing. Another user could have made it first, to have their own code preloaded.
bool make_own_folder(const Path& folder) {
  if (mkdir(folder.c_str(), 0755) == 0) chmod(folder.c_str(), 0755);
  struct stat status{};
  struct statvfs mount{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && statvfs(folder.c_str(), &mount) == 0 &&
         (mount.f_flag & ST_NOEXEC) == 0;
}

bool copy_library(const Path& library, const Path& copy) {
  std::error_code error;
  if (fs::exists(copy, error)) return true;
  const Path partial = fmt::format("{}.{}", copy.native(), getpid());
  if (fs::copy_file(library, partial, fs::copy_options::overwrite_existing, error) && chmod(partial.c_str(), 0755) == 0)
    fs::rename(partial, copy, error);
  std::error_code ignored;
  fs::remove(partial, ignored);
  return fs::exists(copy, error);
}

}  // namespace

bool programs_may_change_user() { return geteuid() == 0; }

Path folder_for_programs() {
  const bool prefers_tmp = !is_open_to_programs(temporary_folder()) && access("/tmp", W_OK) == 0;
  return prefers_tmp ? "/tmp" : temporary_folder();
}

Result<Path> preloadable(const Path& library) {
  if (can_be_listed(library) && is_open_to_programs(library)) return library;
  const size_t version = std::hash<std::string_view>()(TRY(MappedFile::open(library)).bytes());
  for (const Path& parent : {fs::absolute(folder_for_programs()), Path("/var/tmp"), Path("/tmp")}) {
    Path copy = parent / fmt::format("opscope-{}-{:x}", geteuid(), version) / library.filename();
    if (can_be_listed(copy) && make_own_folder(copy.parent_path()) && copy_library(library, copy)) return copy;
  }
  if (can_be_listed(library)) return library;
  return fail(ErrorId::installation,
              fmt::format("{} cannot be preloaded, because its path has a space or a colon", library.native()),
              "move opscope, or set TMPDIR to a folder whose path has neither");
}

}  // namespace opscope
