// A model as a tree of blocks, with the time and the MACs of each.
#pragma once

#include "common/graph/phases.h"
#include "outside/analysis/breakdown.h"
#include "outside/analysis/repeats.h"

namespace opscope {

// The last is that of the operators in no phase.
inline constexpr std::array<std::string_view, 4> phase_order = {phases::encoder, phases::prefill, phases::decode, ""};
using PhaseTimes = std::array<int64_t, phase_order.size()>;

size_t phase_index(std::string_view phase);

// Sums over some operators, in all counted runs.
struct BlockSums {
  int64_t total_ns = 0;  // their self times on the host
  std::optional<int64_t> device_ns;
  std::optional<int64_t> macs = 0;  // absent if any operator's count is unknown
  PhaseTimes phase_ns{};            // the time by which blocks are ranked, on the device or on the host
  std::optional<AllocationSums> allocated;

  int64_t ranked_ns() const;
  void add(const BlockSums& more);
};

// A repeat that takes much more or much less time than its siblings. The times are those by which blocks are ranked.
struct OddRepeat {
  std::string path;
  int64_t total_ns = 0;
  int64_t usual_ns = 0;  // the median of the others
};

// The sums cover all repeats, and include the children.
struct Block : BlockPlace, BlockSums {
  BlockSums own;  // those of the operators directly in it
  std::optional<OddRepeat> outlier;
};

// Whether the operators' work runs on a device. Their time on the host is then mostly the time to launch it, so blocks
// are ranked by their time on the device.
bool works_on_device(const Breakdown& breakdown);

// The sums of one operator.
BlockSums sums_of(const Row& row, bool on_device);

// Each block comes before its children, and among siblings the most time comes first. The list is empty if no operator
// has a scope.
std::vector<Block> blocks_of(const Breakdown& breakdown);

// Whether the blocks say more than a list of layers would: they hold much of the time, and are repeated or nested.
bool has_structure(std::span<const Block> blocks, const Breakdown& breakdown);

}  // namespace opscope
