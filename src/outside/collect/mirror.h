// The sink of an ordinary recording. It copies each chunk to the offset that the chunk has in the spool.
#pragma once

#include "outside/collect/sink.h"

namespace opscope {

class Mirror final : public Sink {
 public:
  using Sink::Sink;

  bool begin_pass(const tracefile::Header& spool) override;
  bool take(int spool, PendingChunk& chunk) override;
  void end_pass() override;
  Result<FinishedTrace> finish(const Machine& machine, TraceEnding ending) override;
  Result<> amend(const Machine& machine, const Recording& recording) override;

 private:
  tracefile::Header header() const;

  tracefile::Header spool_{};
  tracefile::ChunkCopy copy_;
  uint64_t end_ = tracefile::header_bytes;
  uint64_t resumed_ = 0;
  uint64_t full_since_ = 0;  // When the first chunk that did not fit on the disk was begun, or 0.
  uint64_t dropped_ = 0;
};

}  // namespace opscope
