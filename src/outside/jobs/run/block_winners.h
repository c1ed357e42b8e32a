// Says on which runtime each block of a model is fastest.
#pragma once

#include "outside/jobs/compare/compare.h"

namespace opscope {

// A block with all its repeats and children, or a layer that is in no block.
struct BlockTimes {
  std::string path;
  std::string parent;
  int64_t repeats = 1;
  std::vector<std::optional<int64_t>> times_ns;  // for one run, on each runtime; absent if it has none of the layers
  std::optional<size_t> winner;                  // an index into `times_ns`; absent if no runtime is clearly fastest
  int64_t lead_ns = 0;                           // how much longer it takes on the next fastest runtime
};

// Each comparison has the same runtime as its side A. That runtime's time comes first, and then that of each side B.
std::vector<BlockTimes> block_times(std::span<const Difference* const> comparisons);

// For each runtime, in the order of block_times(), whether most of its run is in layers that the other side has too. If
// not, a block may look fast on it only because the work is counted elsewhere.
std::vector<bool> shows_its_layers(std::span<const Difference* const> comparisons);

// `run_ns` is the time of a whole run on the fastest runtime. `may_win` has an entry for each runtime.
void choose_winners(std::vector<BlockTimes>& blocks, double run_ns, const std::vector<bool>& may_win);

// For each runtime in turn, at most `top` of the blocks that it wins, with the largest lead first. A block is left out
// if its children have most of its lead.
std::vector<const BlockTimes*> largest_wins(std::span<const BlockTimes> blocks, size_t top);

}  // namespace opscope
