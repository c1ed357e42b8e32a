// The choices in aligning two models that depend on what is to be compared: the layers' times, or their outputs.
#pragma once

#include "outside/diff/alignment.h"
#include "outside/diff/layer_pairs.h"

namespace opscope {

// The defaults are the rules for comparing times.
class AlignmentRules {
 public:
  virtual ~AlignmentRules() = default;

  // Joins further layers to the anchors, once those are paired.
  virtual void join_to_anchors(LayerPairs&) const {}

  // Marks the layers of one side that take no part in pairing a stretch.
  virtual std::vector<bool> skipped_layers(const LayerPairs&, const LayerOutline& side) const {
    return std::vector<bool>(side.order.size());
  }

  // The stretch of an unpaired layer. `stretches` holds those of the layers before it.
  virtual int stretch_of(const LayerOutline& side, int layer, std::span<const int> stretches) const {
    return side.before[layer] == none ? none : stretches[side.before[layer]];
  }

  // Pairs some of a stretch's layers whatever their order, and removes them from it.
  virtual void pair_out_of_order(LayerPairs&, Counterparts&) const {}

  // How well two layers of a stretch pair, if not as their types and names say.
  virtual std::optional<double> fixed_score(const LayerPairs&, int /*a*/, int /*b*/) const { return std::nullopt; }

  // What two layers of the same type score on top of that.
  virtual double same_type_bonus(const LayerPairs&, int /*a*/, int /*b*/) const { return 0; }

  // Whether an elementwise or layout step that only one side has joins a neighbour, and so is no change of its own.
  virtual bool absorbs_small_steps(const LayerPairs& pairs) const;

  // Whether a layer without a counterpart joins the next layer rather than the previous one.
  virtual bool serves_next(const LayerOutline& side, int layer) const;
};

// The rules that make both sides of a group end in the same tensor.
const AlignmentRules& rules_for_outputs();

}  // namespace opscope
