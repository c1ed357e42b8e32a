// Where a collector puts what programs have written to the spool.
#pragma once

#include <vector>

#include "common/tracefile/spool_reader.h"
#include "outside/collect/live_file.h"
#include "outside/targets/finish_trace.h"

namespace opscope {

// A chunk in the spool, and how much of it the sink has taken.
struct PendingChunk : tracefile::FoundChunk {
  bool is_new = true;             // The sink has not seen it yet.
  bool is_due = false;            // in this pass
  uint32_t taken_bytes = 0;       // of its body
  std::vector<uint32_t> waiting;  // The positions of the spans among those bytes that were left for later.
  bool has_definitions = false;
};

class Sink {
 public:
  explicit Sink(LiveFile file) : file_(std::move(file)) {}
  virtual ~Sink() = default;

  // Begins a pass over the spool, whose header is given. Returns true if the sink has lost what it had taken.
  virtual bool begin_pass(const tracefile::Header& spool) = 0;
  // Takes what is new in the chunk. Returns false if there is no room for it.
  virtual bool take(int spool, PendingChunk& chunk) = 0;
  virtual void end_pass() = 0;

  // Call these two after the last pass. amend() replaces the descriptions that finish() has stored.
  virtual Result<FinishedTrace> finish(const Machine& machine, TraceEnding ending) = 0;
  virtual Result<> amend(const Machine& machine, const Recording& recording) = 0;

  LiveFile& file() { return file_; }

 private:
  LiveFile file_;
};

}  // namespace opscope
