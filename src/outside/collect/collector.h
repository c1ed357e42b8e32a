// Moves what programs write from the spool to a sink, on a thread of its own, and frees the spool behind it.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/tracefile/spool_scanner.h"
#include "outside/collect/sink.h"
#include "outside/collect/spool.h"

namespace opscope {

class Collector {
 public:
  // Takes what the spool holds already, so that the sink's file is a trace from the start.
  // `process` is the one that opscope has attached to, if any.
  Collector(Spool& spool, Sink& sink, std::optional<int> process);

  void start();
  // Stops the recording, and takes all that is left, including the spans that are still open.
  void finish();

 private:
  enum class Pass : uint8_t {
    recent,  // looks only at the chunks of threads that are busy
    whole,
    last,
  };

  uint64_t make_pass(Pass pass);  // Returns the number of bytes that it has finished with.
  void find_new_chunks(Pass pass);
  void choose_due_chunks(Pass pass);
  void give_to_sink(tracefile::ChunkKind kind, Pass pass);
  bool is_abandoned(const tracefile::ChunkHeader& chunk) const;
  void release(const PendingChunk& chunk);
  void finish_with(PendingChunk chunk);
  void free_space(Pass pass);

  Spool& spool_;
  Sink& sink_;
  tracefile::SpoolScanner scanner_;
  uint32_t pid_namespace_ = tracefile::own_pid_namespace();
  Path other_proc_;  // The /proc that the attached process sees.
  std::vector<PendingChunk> pending_;
  // Chunks of definitions stay in the spool, for sessions and for a trace that must begin again.
  std::vector<PendingChunk> retained_;
  uint64_t retained_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::jthread thread_;
};

}  // namespace opscope
