// Reads this process's own events back from the spool that it is writing. Each event is read once, so a session costs
// the same however many came before it.
#pragma once

#include <functional>
#include <set>
#include <utility>

#include "common/base/files.h"
#include "common/tracefile/definitions.h"
#include "common/tracefile/spool_scanner.h"

namespace opscope::api {

class SessionReader {
 public:
  // If `frees` is set, the spool is private, and the reader frees what it has read.
  SessionReader(Descriptor spool, bool frees);

  // Calls `take` with the spans that this process has written since the last call, a chunk at a time. The usage of the
  // runs among them is returned.
  using TakeSpans = std::function<void(const tracefile::ChunkHeader&, std::span<const tracefile::Span>)>;
  std::vector<RunUsage> read_new(const TakeSpans& take);

  const tracefile::Definitions& definitions() const { return definitions_; }
  // The type and payload of the records that describe the whole recording, such as the probes' status.
  const std::set<std::pair<uint32_t, std::string>>& descriptions() const { return descriptions_; }
  // The payloads of the warnings that this process's probes wrote, and that were read since the last call.
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  struct Unfinished {
    tracefile::FoundChunk chunk;
    uint32_t read_bytes = 0;
  };

  void find_new_chunks();
  void take_records(bool are_own, std::vector<RunUsage>& usages);

  Descriptor spool_;
  bool frees_;
  uint32_t laps_ = 0;
  uint64_t size_;
  tracefile::SpoolScanner scanner_;
  std::vector<Unfinished> unfinished_;
  tracefile::ChunkCopy copy_;
  tracefile::Definitions definitions_;
  std::set<std::pair<uint32_t, std::string>> descriptions_;
  std::vector<std::string> notices_;
};

}  // namespace opscope::api
