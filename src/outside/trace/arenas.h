// Follows how much of a process's arenas is in use, and how much has ever been.
#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/saturating.h"

namespace opscope {

struct ArenaUse {
  int64_t taken_bytes = 0;
  // An arena hands out each region from its start, and pages that were never handed out take no memory.
  int64_t touched_bytes = 0;
};

class Arenas {
 public:
  ArenaUse use() const { return use_; }

  void add_region(uint64_t address, int64_t bytes) { regions_[address] = {bytes, 0}; }
  void remove_region(uint64_t address) {
    if (const auto region = regions_.extract(address))
      use_.touched_bytes = add(use_.touched_bytes, -region.mapped().touched_bytes);
  }

  // Returns false if the block is in no known region.
  bool take(uint64_t address, int64_t bytes) {
    const auto after = regions_.upper_bound(address);
    if (after == regions_.begin()) return false;
    auto& [start, region] = *std::prev(after);
    if (address - start >= static_cast<uint64_t>(region.bytes)) return false;
    const int64_t end = std::max(region.touched_bytes, static_cast<int64_t>(address - start) + bytes);
    use_ = {add(use_.taken_bytes, bytes), add(use_.touched_bytes, end - std::exchange(region.touched_bytes, end))};
    return true;
  }
  void give_back(int64_t bytes) { use_.taken_bytes = add(use_.taken_bytes, -bytes); }

 private:
  struct Region {
    int64_t bytes;
    int64_t touched_bytes;
  };

  std::map<uint64_t, Region> regions_;  // by address
  ArenaUse use_;
};

}  // namespace opscope
