// Reads a spool while it is written. A spool is a trace file that recorded programs write and a collector empties, so
// most of it is holes. It is read with pread, because reading a hole through a mapping would allocate it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "common/tracefile/layout.h"
#include "common/tracefile/reader.h"

namespace opscope::tracefile {

// How far definitions may overdraw Header::room.
inline constexpr int64_t room_for_definitions = 32 << 20;

// Whether later events may refer to a record of this type, so that it matters for as long as its process runs.
bool is_definition(uint32_t record_type);

uint32_t own_pid_namespace();  // as in ChunkHeader

struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;
};

struct FoundChunk {
  uint64_t offset = 0;
  ChunkHeader header{};
};

// Returns the chunks in `extent`, and appends the unwritten parts of it to `gaps`. A gap is space that was freed, or a
// chunk that a thread has claimed and not yet begun.
std::vector<FoundChunk> find_chunks(int spool, Extent extent, std::vector<Extent>& gaps);

// Reads the chunk's header again, unless it is closed. Returns false if the chunk is gone.
bool refresh(int spool, FoundChunk& chunk);

// A copy of a chunk, in which every span and record is whole even if a thread was writing to the original.
class ChunkCopy {
 public:
  // Copies the chunk as it is now, without the first `skipped` bytes after its header.
  void read(int spool, const FoundChunk& chunk, uint32_t skipped = 0);

  uint32_t used_bytes() const { return used_; }  // after the header, including those that were skipped

  // These three give the events that follow the skipped bytes. The last two are empty for other kinds of chunk.
  std::string_view body() const { return {reinterpret_cast<const char*>(words_.data()), used_ - skipped_}; }
  std::span<const Span> spans() const;
  std::vector<Record> records() const;

 private:
  std::vector<uint64_t> words_;
  ChunkKind kind_ = ChunkKind::unwritten;
  uint32_t skipped_ = 0;
  uint32_t used_ = 0;
};

// The number of bytes at the start of a chunk's body that hold whole events.
uint32_t used_bytes_of(ChunkKind kind, std::string_view body);

// The records in the body of a chunk.
std::vector<Record> records_in(std::string_view body);

// Appends a record to the body of a chunk.
void append_record(std::string& body, uint32_t type, std::string_view payload);

// Returns a whole chunk, whose size follows from `body`.
std::string make_chunk(ChunkHeader header, std::string_view body);

// Gives the space back to the file system. It reads as zeros afterwards. Returns false if that is not supported.
bool free_extent(int spool, Extent extent);

}  // namespace opscope::tracefile
