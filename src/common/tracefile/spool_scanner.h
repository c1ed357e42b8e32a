// Follows the chunks that are added to a spool, and frees those that have been read.
#pragma once

#include <map>
#include <vector>

#include "common/tracefile/spool_reader.h"

namespace opscope::tracefile {

class SpoolScanner {
 public:
  SpoolScanner(int spool, uint64_t capacity) : spool_(spool), ahead_{header_bytes, capacity}, capacity_(capacity) {}

  // Which gaps to search again. An old one is probably that of a process which died while it began a chunk.
  enum class Gaps : uint8_t { all, recent };

  // Returns the chunks before `end` that no earlier call has returned. They count as in use until they are freed, so
  // that no hole is made in space that threads have begun to use again.
  std::vector<FoundChunk> scan_to(uint64_t end, Gaps gaps = Gaps::all);

  // The part of the file that has not been scanned, and that is free apart from new chunks.
  Extent ahead() const { return ahead_; }
  Extent largest_free_extent() const;
  void continue_in(Extent extent) { ahead_ = extent; }

  // For a reader that shares the spool with others: most gaps that it sees are space that they have freed.
  void forget_gaps_older_than(int64_t age_ns);

  void release(const FoundChunk& chunk);
  uint64_t released_bytes() const { return released_bytes_; }
  // Gives the released chunks back to the file system, and returns their size.
  uint64_t free_released();

 private:
  void scan(Extent extent, int64_t seen_ns, std::vector<FoundChunk>& found);

  int spool_;
  Extent ahead_;
  uint64_t capacity_;
  std::map<uint64_t, uint64_t> in_use_;  // The end of each chunk and gap, by its offset.
  std::map<uint64_t, int64_t> gaps_;     // When each gap was first seen, by its offset.
  std::vector<Extent> released_;
  uint64_t released_bytes_ = 0;
};

}  // namespace opscope::tracefile
