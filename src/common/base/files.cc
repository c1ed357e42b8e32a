#include "common/base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace opscope {
namespace {

tl::unexpected<Error> fail_to_write() {
  return fail_errno(errno == ENOSPC || errno == EDQUOT ? ErrorId::no_room : ErrorId::file, "cannot write");
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

void Unmap::operator()(char* address) const { munmap(address, size); }

Result<MappedFile> MappedFile::open(const Path& path) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return fail_errno(ErrorId::file, path.native(), "check the path");
  if (!S_ISREG(status.st_mode)) {
    return fail(ErrorId::file,
                fmt::format("{}: is {}", path.native(), S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"),
                "give the path of a file");
  }
  if (status.st_size == 0) {
    return fail(ErrorId::file, fmt::format("{}: the file is empty", path.native()), "copy, download or write it again");
  }
  const auto size = static_cast<size_t>(status.st_size);
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) return fail_errno(ErrorId::file, path.native());
  return MappedFile(Mapping(static_cast<char*>(address), Unmap{size}));
}

std::string read_text(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return fail_to_write();
    bytes.remove_prefix(static_cast<size_t>(written));
  }
  return {};
}

Result<> write_at(int fd, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (written < 0) return fail_to_write();
    bytes.remove_prefix(static_cast<size_t>(written));
    offset += static_cast<uint64_t>(written);
  }
  return {};
}

bool read_at(int fd, uint64_t offset, std::span<char> into) {
  while (!into.empty()) {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(fd, into.data(), into.size(), static_cast<off_t>(offset)));
    if (got <= 0) return false;
    into = into.subspan(static_cast<size_t>(got));
    offset += static_cast<uint64_t>(got);
  }
  return true;
}

std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().native().starts_with('.')) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

Path temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != 0 ? folder : "/tmp";
}

Result<ScratchFolder> ScratchFolder::create(const Path& parent) {
  std::string path = parent / "opscope-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    return fail_errno(ErrorId::file, fmt::format("cannot create {}", path),
                      "set TMPDIR to a folder that you can write to");
  }
  return ScratchFolder(std::filesystem::absolute(path));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace opscope
