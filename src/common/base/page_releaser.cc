#include "common/base/page_releaser.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

namespace opscope {

void PageReleaser::will_read(std::span<const std::byte> part) {
  // A fault also maps the neighbouring pages, so whole blocks are released. This is a multiple of every page size.
  constexpr size_t block_bytes = size_t{2} << 20;
  constexpr size_t most_resident_bytes = 2 * block_bytes;
  const size_t offset = reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(file_.data());
  if (offset >= file_.size()) return;
  const size_t begin = offset - offset % block_bytes;
  const size_t end = std::min(((offset + part.size()) / block_bytes + 1) * block_bytes, file_.size());
  if (std::max(end_, end) - std::min(begin_, begin) > most_resident_bytes) {
    madvise(const_cast<char*>(file_.data()) + begin_, end_ - begin_, MADV_DONTNEED);
    begin_ = end_ = begin;
  }
  begin_ = std::min(begin_, begin);
  end_ = std::max(end_, end);
}

}  // namespace opscope
