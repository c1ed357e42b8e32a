// RAII wrappers for file descriptors and memory mappings, and helpers that read or write whole files.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/result.h"

namespace opscope {

using Path = std::filesystem::path;

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

struct Unmap {
  size_t size = 0;
  void operator()(char* address) const;
};
using Mapping = std::unique_ptr<char, Unmap>;

// The contents of a regular file, mapped read-only. Opening an empty file is an error.
class MappedFile {
 public:
  static Result<MappedFile> open(const Path& path);

  std::string_view bytes() const { return {mapping_.get(), mapping_.get_deleter().size}; }

 private:
  explicit MappedFile(Mapping mapping) : mapping_(std::move(mapping)) {}
  Mapping mapping_;
};

// Reads a small file, such as one under /proc. Returns an empty string if the file cannot be read.
std::string read_text(const Path& path);

Result<> write_all(int fd, std::string_view bytes);
Result<> write_at(int fd, uint64_t offset, std::string_view bytes);

// Returns false unless all of `into` could be filled.
bool read_at(int fd, uint64_t offset, std::span<char> into);

// The same for a struct, whose layout is that of the file.
template <class T>
  requires std::has_unique_object_representations_v<T> && std::is_aggregate_v<T>
bool read_at(int fd, uint64_t offset, T& into) {
  return read_at(fd, offset, std::span(reinterpret_cast<char*>(&into), sizeof into));
}

template <class T>
  requires std::is_aggregate_v<T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
std::string_view bytes_of(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// The folder's files and subfolders in alphabetical order, without hidden ones. Empty if it cannot be read.
std::vector<Path> entries_of(const Path& folder);

// $TMPDIR, or /tmp if that is not set.
Path temporary_folder();

// A temporary folder. The destructor deletes it and everything in it.
class ScratchFolder {
 public:
  static Result<ScratchFolder> create(const Path& parent = temporary_folder());
  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  explicit ScratchFolder(Path path) : path_(std::move(path)) {}
  Path path_;
};

}  // namespace opscope
