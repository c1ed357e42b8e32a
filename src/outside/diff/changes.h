// How the time of each layer differs between two profiles.
#pragma once

#include "outside/diff/alignment.h"
#include "outside/diff/layer_error.h"

namespace opscope {

// Times are per run. A time is absent if that side does not have the layer.
struct LayerChange {
  std::string name;
  Kind kind = Kind::other;
  std::vector<std::string> a_layers;
  std::vector<std::string> b_layers;
  std::optional<int64_t> a_ns;
  std::optional<int64_t> b_ns;
  std::optional<Ratio> ratio;  // set only for a benchmark, which has its own samples
  OperatorPlace place;         // where it stands in A's tree of blocks, or in B's if that does not say
  size_t group = 0;            // its index among the groups
  LayerError error;            // set only with --accuracy

  int64_t change_ns() const { return b_ns.value_or(0) - a_ns.value_or(0); }
};

// Each side's times are multiplied by that side's scale. The largest change comes first.
std::vector<LayerChange> layer_changes(const TimedModel& a, double a_scale, const TimedModel& b, double b_scale,
                                       std::span<const Counterparts> groups);

// The sums of the layers in a block. A time is absent if that side has none of them.
struct BlockChange : BlockPlace {
  std::optional<int64_t> a_ns;
  std::optional<int64_t> b_ns;
  std::optional<double> added_error;  // the root of the sum of the squares, since independent errors add up so
  bool has_own_layers = false;

  int64_t change_ns() const { return b_ns.value_or(0) - a_ns.value_or(0); }
};

// Each block comes before its children, and among siblings the largest change comes first.
std::vector<BlockChange> block_changes(std::span<const LayerChange> layers);

void put_largest_first(std::vector<LayerChange>& changes);

}  // namespace opscope
