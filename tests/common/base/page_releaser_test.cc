#include "common/base/page_releaser.h"

#include <fstream>

#include "support/testing.h"

namespace opscope {
namespace {

TEST(PageReleaser, LeavesTheFileAndOtherMemoryReadable) {
  constexpr size_t size = 20 << 20;
  const std::string on_heap(size, 'x');
  const ScratchFolder folder = must(ScratchFolder::create());
  std::ofstream(folder.path() / "file") << on_heap;
  const MappedFile file = must(MappedFile::open(folder.path() / "file"));
  PageReleaser pages(file);
  for (const std::string_view bytes : {file.bytes(), std::string_view(on_heap), file.bytes()}) {
    for (size_t offset = 0; offset < size; offset += 1 << 20) pages.will_read(bytes.substr(offset, 1 << 20));
    EXPECT_EQ(bytes.find_first_not_of('x'), std::string_view::npos);
  }
}

}  // namespace
}  // namespace opscope
