// Replays the allocations of a process in order of time, and pairs each release with its allocation.
#pragma once

#include <functional>

#include "common/tracefile/allocation_events.h"
#include "outside/trace/arenas.h"
#include "outside/trace/trace.h"

namespace opscope {

using tracefile::HeapAction;

// A block from a part of an arena that is older than the recording has the action `allocate_tensor`.
struct Allocation {
  HeapAction action;
  int64_t time_ns;
  uint32_t thread;
  uint32_t origin;  // an index into Trace::origins
  int64_t bytes;
  ArenaUse arenas;  // afterwards
};

// The whole of a block, or a part of a mapping.
struct Release {
  HeapAction allocated_by;
  uint32_t tag;
  int64_t bytes;
  ArenaUse arenas;  // afterwards
};

struct HeapObserver {
  // Called before each event. It may be null.
  std::function<void(int64_t time_ns)> advance;
  // Returns a tag for the block, which its releases repeat. It may be null, and so may `released`.
  std::function<uint32_t(const Allocation&)> allocated;
  std::function<void(const Release&)> released;
};

// The logs of each process, by its id.
std::map<uint32_t, std::vector<const AllocationLog*>> logs_by_process(const Trace& trace);

// Returns the size of the heap over time. What is taken from an arena is no part of that, since the arena is. The
// replay ends before the process tidies up: after a worker's last run, and when a program's Python shuts down.
std::vector<MemoryLevel> replay_heap(const Trace& trace, const std::vector<const AllocationLog*>& logs,
                                     const HeapObserver& observer = {});

}  // namespace opscope
