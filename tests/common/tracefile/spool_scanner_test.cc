#include "common/tracefile/spool_scanner.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/files.h"
#include "support/testing.h"

namespace opscope::tracefile {
namespace {

TEST(SpoolScanner, FreeingAfterALapSparesTheChunksOfTheNewLap) {
  constexpr uint64_t size = 8 * chunk_unit;
  constexpr uint64_t capacity = header_bytes + 100 * size;
  const Descriptor spool(memfd_create("spool", 0));
  ASSERT_EQ(ftruncate(spool.get(), capacity), 0);
  const std::string chunk = make_chunk({.kind = ChunkKind::spans}, std::string(size - sizeof(ChunkHeader), 'x'));
  for (uint64_t i = 0; i < 90; ++i) write_at(spool.get(), header_bytes + i * size, chunk);

  // The last ten chunks have been read, but are still to be freed when the next lap begins.
  SpoolScanner scanner(spool.get(), capacity);
  for (const FoundChunk& found : scanner.scan_to(header_bytes + 80 * size)) scanner.release(found);
  scanner.free_released();
  for (const FoundChunk& found : scanner.scan_to(header_bytes + 90 * size)) scanner.release(found);
  const Extent next = scanner.largest_free_extent();
  scanner.continue_in(next);
  write_at(spool.get(), next.begin, chunk);
  scanner.free_released();

  EXPECT_EQ(next.end, header_bytes + 80 * size);
  EXPECT_EQ(scanner.scan_to(next.begin + size).size(), 1U);
}

}  // namespace
}  // namespace opscope::tracefile
