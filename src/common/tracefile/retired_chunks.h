// The full chunks of one thread. Each is closed and unmapped as soon as none of its spans is open.
#pragma once

#include "common/tracefile/layout.h"

namespace opscope::recorder {

// It has no destructor, so that it can be a constinit thread_local.
class RetiredChunks {
 public:
  // Takes a chunk that the thread will not append to again. It may be null.
  void add(tracefile::ChunkHeader* chunk);

  // Looks again at a few of the chunks that had open spans, including those of threads that have ended.
  void close_some();

  // Call this when the thread ends. Other threads may still end its spans, so one of them takes its chunks over.
  void hand_over();

  // Call this in a forked child, whose inherited chunks belong to its parent.
  static void forget_those_handed_over();

  // Whether so many chunks wait for a span to end that more would use up the program's limit of mappings.
  static bool are_too_many();

 private:
  struct Waiting;
  void push(Waiting* waiting);

  Waiting* first_ = nullptr;
  Waiting* last_ = nullptr;
  static constinit std::atomic<Waiting*> orphans;  // those that were handed over
};

}  // namespace opscope::recorder
