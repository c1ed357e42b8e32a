// Follows how much of a process's arenas is in use, and how much has ever been.
#pragma once

#include <map>

#include "common/base/saturating.h"
#include "outside/trace/heap_replay.h"

namespace opscope {

class Arenas {
 public:
  int64_t taken_bytes() const { return taken_bytes_; }
  // An arena hands out each region from its start, and pages that were never handed out take no memory.
  int64_t touched_bytes() const { return touched_bytes_; }

  void follow(const Allocation& allocation) {
    if (allocation.action == HeapAction::grow_arena) regions_[allocation.address] = {allocation.bytes, 0};
    if (allocation.action != HeapAction::take_from_arena) return;
    taken_bytes_ = add(taken_bytes_, allocation.bytes);
    const auto after = regions_.upper_bound(allocation.address);
    if (after == regions_.begin()) return;
    auto& [start, region] = *std::prev(after);
    if (allocation.address - start >= static_cast<uint64_t>(region.bytes)) return;
    const int64_t end =
        std::max(region.touched_bytes, static_cast<int64_t>(allocation.address - start) + allocation.bytes);
    touched_bytes_ = add(touched_bytes_, end - std::exchange(region.touched_bytes, end));
  }

  void follow(const Release& release) {
    if (release.allocated_by == HeapAction::take_from_arena) taken_bytes_ = add(taken_bytes_, -release.bytes);
    if (release.allocated_by != HeapAction::grow_arena) return;
    if (const auto region = regions_.extract(release.address))
      touched_bytes_ = add(touched_bytes_, -region.mapped().touched_bytes);
  }

 private:
  struct Region {
    int64_t bytes;
    int64_t touched_bytes;
  };

  std::map<uint64_t, Region> regions_;  // by address
  int64_t taken_bytes_ = 0;
  int64_t touched_bytes_ = 0;
};

}  // namespace opscope
