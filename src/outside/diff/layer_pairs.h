// Two models' layers while they are being aligned: which are paired so far, and which belong to one group.
#pragma once

#include <numeric>

#include "outside/diff/outline.h"

namespace opscope {

// A pair is known by its layer in A. Each pair ends up in one group, which may also hold other pairs and single layers.
class LayerPairs {
 public:
  LayerPairs(const TimedModel& model_a, const TimedModel& model_b)
      : has_edges(model_a.has_edges && model_b.has_edges),
        a(model_a, 0, has_edges),
        b(model_b, static_cast<int>(model_a.layers.size()), has_edges),
        pair_of_(model_a.layers.size() + model_b.layers.size(), none),
        parent_(pair_of_.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  const bool has_edges;  // whether both models have them
  const LayerOutline a;
  const LayerOutline b;

  size_t layer_count() const { return pair_of_.size(); }
  int pair_of(const LayerOutline& side, int layer) const { return pair_of_[side.first + layer]; }  // or `none`
  bool is_paired(const LayerOutline& side, int layer) const { return pair_of(side, layer) != none; }
  int group_of(const LayerOutline& side, int layer) { return root_of(side.first + layer); }

  // Pairs two layers without joining their groups, so that the pair can still be changed.
  void note_pair(int in_a, int in_b) { pair_of_[in_a] = pair_of_[b.first + in_b] = in_a; }

  void pair(int in_a, int in_b) {
    join_group(b, in_b, group_of(a, in_a));
    note_pair(in_a, in_b);
  }

  // Makes the layer a part of the pair whose layer in A is `paired`.
  void join_pair(const LayerOutline& side, int layer, int paired) {
    join_group(side, layer, group_of(a, paired));
    pair_of_[side.first + layer] = paired;
  }

  // Moves the layer's whole group into `group`, which keeps its number.
  void join_group(const LayerOutline& side, int layer, int group) { parent_[group_of(side, layer)] = root_of(group); }

 private:
  int root_of(int member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }

  // Both lists number the two models' layers together.
  std::vector<int> pair_of_;
  std::vector<int> parent_;  // the groups, as a union-find structure
};

}  // namespace opscope
