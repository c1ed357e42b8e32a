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

// What the chunks of all threads take now.
uint64_t mapped_bytes();

}  // namespace opscope::recorder
