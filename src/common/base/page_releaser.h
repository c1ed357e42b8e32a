// Keeps a mapped file from filling a process's resident memory while it is read.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "common/base/files.h"

namespace opscope {

// Unmaps the pages that were read, a few megabytes at a time. They stay in the kernel's cache, and can be read again.
class PageReleaser {
 public:
  PageReleaser() = default;  // It releases nothing.
  explicit PageReleaser(const MappedFile& file) : file_(file.bytes()) {}

  // Call this before reading `part`. A part that is not in the file is ignored.
  void will_read(std::span<const std::byte> part);
  void will_read(std::string_view part) { will_read(std::as_bytes(std::span(part))); }

 private:
  std::string_view file_;
  // The offsets between which pages may be resident.
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace opscope
