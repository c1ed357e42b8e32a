// Maps single chunks of the trace into the profiled process. Mapping the whole file would take address space that the
// program may need, and mlockall() would make all of it resident.
#pragma once

#include <cstdint>

#include "common/base/files.h"
#include "common/tracefile/layout.h"

namespace opscope::recorder {

inline constexpr uint64_t huge_page_bytes = 2 << 20;

// Maps the header of the trace that later calls refer to. It takes the place of `previous` if that is not null.
Result<tracefile::Header*> map_header(const Path& trace, tracefile::Header* previous);

// Returns null and sets errno if the chunk cannot be mapped.
tracefile::ChunkHeader* map_chunk(tracefile::Header& header, uint64_t offset, uint32_t size);

// Allocates the chunk's disk blocks. A store to a sparse mapping on a full disk would raise SIGBUS in the program.
bool allocate_chunk(tracefile::ChunkHeader* chunk, uint32_t size);

void unmap_chunk(tracefile::ChunkHeader* chunk, uint32_t size);

// Brings the pages that the next chunks will use into the page cache, so that the thread which claims them need not
// wait while the kernel clears them. Call keep_ahead() often, at times or on a thread that is not being measured.
class PageWarmer {
 public:
  bool keep_ahead(tracefile::Header& header);  // Returns false if it had nothing to do.

 private:
  uint64_t last_end_ = 0;
  uint64_t warm_until_ = 0;
};

// What the chunks of all threads take now.
uint64_t mapped_bytes();

}  // namespace opscope::recorder
