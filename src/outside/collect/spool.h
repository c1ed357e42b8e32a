// The file that recorded programs write to. They never map the trace itself, because whoever truncated that would kill
// them with SIGBUS.
#pragma once

#include <optional>

#include "common/tracefile/trace_file.h"

namespace opscope {

struct SpoolSize {
  uint64_t capacity = 0;  // The size of the sparse file.
  uint64_t backlog = 0;   // The most that may wait to be collected.
  bool is_ring = false;   // Whether freed space is used again, so that recording can go on for ever.
};

class Spool {
 public:
  // Creates it in a temporary folder, where it outlives opscope and the program if both are killed.
  static Result<Spool> create(SpoolSize size);
  // Makes it of a file in memory, which a running process has offered.
  static Result<Spool> create_in(Descriptor memory, SpoolSize size);

  tracefile::TraceFile& file() { return file_; }
  tracefile::Header& header() const { return file_.header(); }
  const SpoolSize& size() const { return size_; }

  const Path& path_for_programs() const { return for_programs_; }
  // Traces hold this path, so only their owner can open it.
  const Path& path_for_readers() const { return for_readers_; }

 private:
  Spool(std::optional<ScratchFolder> folder, tracefile::TraceFile file, SpoolSize size);

  std::optional<ScratchFolder> folder_;
  tracefile::TraceFile file_;
  SpoolSize size_;
  Path for_programs_;
  Path for_readers_;
};

// Removes the spool that a killed recording has left behind for this trace, if there is one.
void remove_abandoned_spool(const Descriptor& trace);

}  // namespace opscope
