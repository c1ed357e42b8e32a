// The result of `run --runtime all`: the runtimes in the order that their comparisons give.
#pragma once

#include <map>

#include "outside/diff/output_difference.h"
#include "outside/jobs/run/block_winners.h"
#include "outside/jobs/run/sweep.h"

namespace opscope {

// Where one runtime stands among the others.
struct Standing {
  std::string runtime;
  // One more than the number of runtimes that are surely faster, so runtimes that tie have the same rank. It and the
  // ratio are absent if the runtimes were not compared.
  std::optional<int> rank;
  std::optional<Ratio> ratio;             // its time over that of the first runtime in the ranking
  std::vector<OutputDifference> outputs;  // against those of Ranking::reference; empty if they were not compared
  std::optional<Warning> lowered_precision;

  // The output that differs most, or null. One that could not be measured counts as the worst.
  const OutputDifference* worst_output() const;
};

struct LeftOutRuntime {
  std::string runtime;
  Error error;
};

struct Ranking {
  // These two have an entry for each runtime that ran, the fastest first. If the runtimes were compared, a profile's
  // latency is the one that was measured in pairs.
  std::vector<SweptProfile> sweep;
  std::vector<Standing> standings;
  std::vector<LeftOutRuntime> left_out;
  std::string reference;  // the runtime that `run` would choose among those that ran
  size_t pairs = 0;       // the pairs of processes that were timed, over all comparisons
  bool inputs_are_made_up = false;
  std::vector<BlockTimes> blocks;  // The times are in the order of `standings`.
  Warnings warnings;               // apart from those of the profiles

  // The runtimes of rank 1. There are several if they tie.
  std::vector<std::string> fastest() const;
  // The answer in one sentence, which says so if there is none.
  std::string conclusion() const;
  // The warnings, and those of the profiles that qualify the ranking.
  Warnings warnings_with_precision() const;
};

// The comparison of each two runtimes, by their indices in Ranking::standings. The lower index is side A.
using Comparisons = std::map<std::pair<size_t, size_t>, Difference>;

// Fills in the standings and the blocks, and sorts the runtimes. Before that, the reference must be the first.
void put_fastest_first(Ranking& ranking, const Comparisons& comparisons);

}  // namespace opscope
