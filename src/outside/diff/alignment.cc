// Aligns two models in three steps:
// 1. Pair the anchors, which are the layers that multiply. No runtime adds or removes a convolution or a matrix
//    product, or changes its MACs, so these are the easiest to recognise.
// 2. Pair the other layers in each stretch. A stretch is the layers from one pair of anchors up to the next pair.
// 3. Join an unpaired layer to a neighbour if it is no real change to the model, as with a cast or a fused ReLU.

#include "outside/diff/alignment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "common/base/text.h"
#include "outside/diff/outline.h"
#include "outside/diff/sequences.h"
#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

// The models may run parallel branches in different orders. A moved anchor is looked for this many places either way.
constexpr size_t farthest_move = 64;

enum class Grouping : uint8_t { for_time, for_outputs };

// A union-find structure over the layers of both models.
class Groups {
 public:
  explicit Groups(size_t size) : parent_(size) { std::iota(parent_.begin(), parent_.end(), 0); }

  int of(int member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }
  void join(int a, int b) { parent_[of(b)] = of(a); }

 private:
  std::vector<int> parent_;
};

class Aligner {
 public:
  Aligner(const TimedModel& a, const TimedModel& b, Grouping grouping)
      : a_(a, 0, a.has_edges && b.has_edges),
        b_(b, static_cast<int>(a.layers.size()), a.has_edges && b.has_edges),
        grouping_(grouping),
        is_rewritten_(grouping == Grouping::for_outputs || a.runtime != b.runtime ||
                      a_.has_kind(Kind::quantize) != b_.has_kind(Kind::quantize)),
        has_same_frame_(a.has_edges && b.has_edges && a_.places_of_anchors() == b_.places_of_anchors()),
        groups_(a.layers.size() + b.layers.size()),
        pair_of_(a.layers.size() + b.layers.size(), none) {}

  std::vector<Counterparts> align(const std::map<int, int>& partners) && {
    for (const LayerOutline* side : {&a_, &b_}) {
      for (const LayerWork& work : side->model.work) {
        for (const int layer : work.layers) groups_.join(side->first + work.layers[0], side->first + layer);
      }
    }
    a_.model.has_order || b_.model.has_order ? pair_by_structure(partners) : pair_by_name();

    std::map<int, Counterparts> by_group;
    for (int layer = 0; layer < b_.first; ++layer) by_group[groups_.of(layer)].a.push_back(layer);
    for (int layer = 0; layer < std::ssize(b_.order); ++layer)
      by_group[groups_.of(b_.first + layer)].b.push_back(layer);
    std::vector<Counterparts> all;
    for (auto& [group, members] : by_group) all.push_back(std::move(members));
    return all;
  }

 private:
  void pair_by_structure(const std::map<int, int>& partners) {
    pair_anchors();
    for (const auto& [a, b] : partners) note_pair(a, b);
    for (const int b : b_.anchors) {
      if (const int a = pair_of_[b_.first + b]; a != none) groups_.join(a, b_.first + b);
    }
    if (grouping_ == Grouping::for_outputs && a_.model.has_edges && b_.model.has_edges) {
      join_biases();
      join_attentions(a_, b_);
      join_attentions(b_, a_);
    }
    std::map<int, Counterparts> stretches;
    list_stretches(a_, stretches, &Counterparts::a);
    list_stretches(b_, stretches, &Counterparts::b);
    for (auto& [anchor, stretch] : stretches) {
      if (grouping_ == Grouping::for_outputs) pair_equal_names(stretch);
      pair_stretch(stretch);
    }
    absorb_leftovers();
  }

  void pair_by_name() {
    std::map<std::string_view, int> firsts;
    for (const LayerOutline* side : {&a_, &b_}) {
      for (const int layer : side->order)
        groups_.join(firsts.try_emplace(side->at(layer).name, side->first + layer).first->second, side->first + layer);
    }
  }

  void note_pair(int a, int b) { pair_of_[a] = pair_of_[b_.first + b] = a; }

  void pair(int a, int b) {
    groups_.join(a, b_.first + b);
    note_pair(a, b);
  }

  // Scores the two layers' MACs from 0 (very different or unknown) to 1 (equal). `scale` is B's batch size over A's.
  double macs_likeness(int a, int b, double scale) const {
    const auto& [ours, theirs] = std::pair(a_.at(a).macs, b_.at(b).macs);
    return ours && theirs ? std::min(*ours * scale, *theirs) / std::max(*ours * scale, *theirs) : 0;
  }

  // Returns 2 if both depth and height agree, and 1 if only one does, as when a layer was added before or after.
  int same_place(int a, int b) const {
    return (a_.depth[a] == b_.depth[b] ? 1 : 0) + (a_.height[a] == b_.height[b] ? 1 : 0);
  }

  // One pair with equal MACs scores more than two pairs that only share a kind. With equal MACs, even a matrix product
  // and a convolution can pair.
  double anchor_score(int a, int b, double scale) const {
    if (has_same_frame_ && same_place(a, b) < 2) return 0;
    const double likeness = macs_likeness(a, b, scale);
    const bool is_equal = likeness > 0.999;
    const Kind ours = a_.at(a).kind;
    const Kind theirs = b_.at(b).kind;
    if (ours != theirs && !is_equal) return is_conv(ours) && is_conv(theirs) ? 1 + likeness : 0;
    return (ours == theirs ? 3 : 1) + (is_equal ? 8 : likeness) + same_place(a, b) / 2.0 +
           (a_.at(a).name == b_.at(b).name ? 0.25 : 0);
  }

  void pair_anchors() {
    const auto pair_with = [&](double scale) {
      return pair_in_order(a_.anchors.size(), b_.anchors.size(),
                           [&](size_t i, size_t j) { return anchor_score(a_.anchors[i], b_.anchors[j], scale); });
    };
    Pairing best = pair_with(1);
    double scale = 1;
    if (const double ratio = b_.macs() / a_.macs(); std::isnormal(ratio) && ratio != 1) {
      if (Pairing scaled = pair_with(ratio); scaled.score > best.score + 1e-6 && a_.anchors.size() > 1) {
        best = std::move(scaled);
        scale = ratio;
      }
    }
    for (const auto& [i, j] : best.pairs) note_pair(a_.anchors[i], b_.anchors[j]);
    for (const int place : {2, 0})
      pair_moved([&](int a, int b) { return macs_likeness(a, b, scale) > 0.999 && same_place(a, b) >= place; });
    if (a_.model.has_edges && b_.model.has_edges)
      pair_moved([&](int a, int b) { return a_.at(a).kind == b_.at(b).kind && same_place(a, b) == 2; });
  }

  // Pairs the anchors that pair_in_order() could not, because the models have them in different orders.
  void pair_moved(const std::function<bool(int, int)>& is_same) {
    std::vector<size_t> place_in_b(a_.order.size());
    for (size_t j = 0; j < b_.anchors.size(); ++j) {
      if (const int a = pair_of_[b_.first + b_.anchors[j]]; a != none) place_in_b[a] = j;
    }
    size_t near = 0;
    for (const int a : a_.anchors) {
      if (pair_of_[a] != none) near = place_in_b[a];
      for (size_t step = 0; pair_of_[a] == none && step < 2 * farthest_move; ++step) {
        const size_t j = step % 2 == 0 ? near + step / 2 : near - (step + 1) / 2;
        if (j < b_.anchors.size() && pair_of_[b_.first + b_.anchors[j]] == none && is_same(a, b_.anchors[j]))
          note_pair(a, b_.anchors[j]);
      }
    }
  }

  // Makes the layer a part of the pair whose layer in A is `paired`.
  void join_pair(const LayerOutline& side, int layer, int paired) {
    groups_.join(paired, side.first + layer);
    pair_of_[side.first + layer] = paired;
  }

  // The side's biases, by the layer in A of their anchor's pair.
  std::map<int, std::vector<int>> biases_of(const LayerOutline& side) const {
    std::map<int, std::vector<int>> biases;
    for (auto& [anchor, steps] : side.biases()) biases[pair_of_[side.first + anchor]] = std::move(steps);
    biases.erase(none);
    return biases;
  }

  void join_biases() {
    const auto in_a = biases_of(a_);
    const auto in_b = biases_of(b_);
    const auto join_unmatched = [&](const LayerOutline& side, const auto& own, const auto& others) {
      for (const auto& [anchor, steps] : own) {
        for (const int step : others.contains(anchor) ? std::vector<int>() : steps) join_pair(side, step, anchor);
      }
    };
    join_unmatched(a_, in_a, in_b);
    join_unmatched(b_, in_b, in_a);
  }

  // Joins each fused attention of `side` with the two products that stand before the same projection in `other`.
  void join_attentions(const LayerOutline& side, const LayerOutline& other) {
    std::map<int, int> anchor_of_pair;
    for (const int anchor : other.anchors) anchor_of_pair[pair_of_[other.first + anchor]] = anchor;
    for (const int attention : side.anchors) {
      if (side.at(attention).kind != Kind::attention || pair_of_[side.first + attention] != none) continue;
      int next = side.after[attention];
      while (next != none && !has_macs(side.at(next).kind)) next = side.after[next];
      if (next == none || pair_of_[side.first + next] == none) continue;
      const auto projection = anchor_of_pair.find(pair_of_[side.first + next]);
      if (projection == anchor_of_pair.end()) continue;
      std::vector<int> steps;
      for (int layer = other.before[projection->second]; layer != none && pair_of_[other.first + layer] == none;
           layer = other.before[layer])
        steps.push_back(layer);
      if (std::ranges::none_of(steps, [&](int layer) { return has_macs(other.at(layer).kind); })) continue;
      keep_between_products(other, steps);
      const int paired = side.first == 0 ? attention : steps[0];
      join_pair(side, attention, paired);
      for (const int step : steps) join_pair(other, step, paired);
    }
  }

  // Adds each of one side's unpaired layers, except auxiliary ones, to the stretch of the anchor that it follows.
  void list_stretches(const LayerOutline& side, std::map<int, Counterparts>& stretches,
                      std::vector<int> Counterparts::* list) const {
    const std::vector<bool> is_inner = grouping_ == Grouping::for_outputs
                                           ? side.inner_steps(a_.model.runtime != b_.model.runtime)
                                           : std::vector<bool>(side.order.size());
    std::vector<int> stretch_of(side.order.size(), none);
    for (const int layer : side.order) {
      const int paired = pair_of_[side.first + layer];
      stretch_of[layer] = paired != none || side.before[layer] == none ? paired : stretch_of[side.before[layer]];
      // Where branches of equal depth meet, both sides must choose the same one, whatever its place among the operands.
      for (const int producer : side.at(layer).producers) {
        if (grouping_ == Grouping::for_outputs && paired == none && side.depth[producer] == side.depth[layer])
          stretch_of[layer] = std::max(stretch_of[layer], stretch_of[producer]);
      }
      if (paired == none && !is_auxiliary(side, layer) && !is_inner[layer])
        (stretches[stretch_of[layer]].*list).push_back(layer);
    }
  }

  double light_score(int a, int b) const {
    const ModelLayer& ours = a_.at(a);
    const ModelLayer& theirs = b_.at(b);
    // Unrelated steps, such as those that build a mask, must not keep two normalizations apart.
    constexpr double norms_score = 10;
    if (grouping_ == Grouping::for_outputs && a_.runs_as_norm(a) && b_.runs_as_norm(b)) return norms_score;
    const bool same_type = a_.types[a] == b_.types[b];
    const bool same_name = ours.name == theirs.name;
    // It keeps the sum of two branches from pairing with a step that adds a constant.
    const bool counts_operands = grouping_ == Grouping::for_outputs;
    const double operands_bonus = counts_operands && a_.computed_operands(a) == b_.computed_operands(b) ? 0.5 : 0;
    // Some profiles give no types. Two empty types match only if the layers have the same name or A's kind is known.
    if (same_type && (ours.kind != Kind::other || !ours.type.empty() || same_name))
      return (same_name ? 4 : 3) + operands_bonus;
    const auto is_pool = [](Kind kind) { return kind == Kind::pool || kind == Kind::reduce; };
    if (ours.kind != theirs.kind) return is_pool(ours.kind) && is_pool(theirs.kind) ? 1 : 0;
    return ours.kind == Kind::other || is_fused_away(a_, a) || is_fused_away(b_, b) ? 0 : 1;
  }

  // Parallel small steps, such as those that pick the sizes from a shape, may be listed in any order. Those that have
  // the same name, type and output on both sides are paired, and removed from the stretch.
  void pair_equal_names(Counterparts& stretch) {
    std::map<std::string_view, int> in_b;
    for (const int b : stretch.b) {
      if (!b_.at(b).outputs.empty()) in_b.try_emplace(b_.at(b).outputs[0], b);
    }
    for (const int a : stretch.a) {
      const auto found = a_.at(a).outputs.empty() ? in_b.end() : in_b.find(a_.at(a).outputs[0]);
      if (found != in_b.end() && a_.at(a).name == b_.at(found->second).name && a_.types[a] == b_.types[found->second])
        pair(a, found->second);
    }
    std::erase_if(stretch.a, [&](int a) { return pair_of_[a] != none; });
    std::erase_if(stretch.b, [&](int b) { return pair_of_[b_.first + b] != none; });
  }

  void pair_stretch(const Counterparts& stretch) {
    auto pairs = pair_in_order(stretch.a.size(), stretch.b.size(), [&](size_t i, size_t j) {
                   return light_score(stretch.a[i], stretch.b[j]);
                 }).pairs;
    for (const auto& [i, j] : pairs) pair(stretch.a[i], stretch.b[j]);
    pairs.emplace_back(stretch.a.size(), stretch.b.size());
    size_t a_from = 0;
    size_t b_from = 0;
    for (const auto& [i, j] : pairs) {
      join_replaced(std::span(stretch.a).subspan(a_from, i - a_from), std::span(stretch.b).subspan(b_from, j - b_from));
      a_from = i + 1;
      b_from = j + 1;
    }
  }

  // If both sides have unpaired layers between the same two pairs, B's are taken to replace A's. They form one group.
  void join_replaced(std::span<const int> a_layers, std::span<const int> b_layers) {
    const auto significant = [&](const LayerOutline& side, std::span<const int> layers) {
      std::vector<int> found;
      for (const int layer : layers) {
        if (!is_fused_away(side, layer) && side.at(layer).kind != Kind::other && side.at(layer).kind != Kind::control)
          found.push_back(layer);
      }
      return found;
    };
    auto ours = significant(a_, a_layers);
    auto theirs = significant(b_, b_layers);
    // A layer that multiplies can be replaced only by layers of which at least one multiplies.
    const auto multiplies_in = [](const LayerOutline& side) {
      return [&side](int layer) { return has_macs(side.at(layer).kind); };
    };
    if (std::ranges::none_of(ours, multiplies_in(a_))) std::erase_if(theirs, multiplies_in(b_));
    if (std::ranges::none_of(theirs, multiplies_in(b_))) std::erase_if(ours, multiplies_in(a_));
    if (ours.empty() || theirs.empty()) return;
    // A fused attention replaces two products and what lies between them. The layers around those belong to the
    // projections, which would otherwise join this group.
    if (has_attention(a_, ours) != has_attention(b_, theirs)) {
      keep_between_products(a_, ours);
      keep_between_products(b_, theirs);
    }
    for (const int a : ours) pair(a, theirs[0]);
    for (const int b : theirs) pair(ours[0], b);
  }

  static bool has_attention(const LayerOutline& side, std::span<const int> layers) {
    return std::ranges::any_of(layers, [&](int layer) { return side.at(layer).kind == Kind::attention; });
  }

  // At least one of the layers must multiply.
  static void keep_between_products(const LayerOutline& side, std::vector<int>& layers) {
    const auto multiplies = [&](int layer) { return has_macs(side.at(layer).kind); };
    layers.erase(std::find_if(layers.rbegin(), layers.rend(), multiplies).base(), layers.end());
    layers.erase(layers.begin(), std::ranges::find_if(layers, multiplies));
  }

  // Whether the layer only converts or reshapes data for its neighbours.
  static bool is_auxiliary(const LayerOutline& side, int layer) {
    return side.at(layer).inserted || side.at(layer).kind == Kind::quantize || side.at(layer).kind == Kind::shape;
  }

  // Whether exporters and runtimes often fold this layer into the previous one. If so, its absence is not a change.
  static bool is_fused_away(const LayerOutline& side, int layer) {
    const std::string& type = side.types[layer];
    return one_of(type, {"relu", "dropout", "identity"}) || contains(type, "batchnorm");
  }

  bool is_absorbed(const LayerOutline& side, int layer) const {
    const Kind kind = side.at(layer).kind;
    if (kind == Kind::control) return false;
    return is_auxiliary(side, layer) || is_fused_away(side, layer) ||
           (is_rewritten_ && (kind == Kind::elementwise || kind == Kind::layout));
  }

  // A layer with no counterpart joins a neighbour's group, unless it is a real difference between the models.
  void absorb_leftovers() {
    std::vector<bool> is_kept(pair_of_.size());  // for each group, whether it gets its own row in the diff
    for (const LayerOutline* side : {&a_, &b_}) {
      for (const int layer : side->order) {
        if (pair_of_[side->first + layer] != none || !is_absorbed(*side, layer))
          is_kept[groups_.of(side->first + layer)] = true;
      }
    }
    for (const LayerOutline* side : {&a_, &b_}) {
      const auto absorb = [&](int layer, int neighbour) {
        if (neighbour != none && !is_kept[groups_.of(side->first + layer)] &&
            is_kept[groups_.of(side->first + neighbour)])
          groups_.join(side->first + neighbour, side->first + layer);
      };
      const auto serves_next = [&](int layer) {
        const ModelLayer& found = side->at(layer);
        // What follows a dequantization may still be a part of the earlier layer's output, as a ReLU that was folded
        // into the next quantization is.
        if (grouping_ == Grouping::for_outputs && side->types[layer].starts_with("dequantize")) return false;
        return side->types[layer] == "pad" || dialect_of(found).prepares_next_input(found.type);
      };
      const auto layers = static_cast<int>(side->order.size());
      for (const bool is_last_round : {false, true}) {
        for (int layer = 0; layer < layers; ++layer)
          absorb(layer, is_last_round || !serves_next(layer) ? side->before[layer] : none);
        for (int layer = layers; layer-- > 0;) absorb(layer, side->after[layer]);
      }
    }
    pair_isolated(is_kept);
  }

  // Pairs the layers that found no neighbour to join, such as a conversion that goes from an input to an output.
  void pair_isolated(const std::vector<bool>& is_kept) {
    const auto isolated_in = [&](const LayerOutline& side) {
      std::vector<int> found;
      std::ranges::copy_if(side.order, std::back_inserter(found),
                           [&](int layer) { return !is_kept[groups_.of(side.first + layer)]; });
      return found;
    };
    const std::vector<int> ours = isolated_in(a_);
    const std::vector<int> theirs = isolated_in(b_);
    const auto score = [&](size_t i, size_t j) { return a_.types[ours[i]] == b_.types[theirs[j]] ? 1 : 0; };
    for (const auto& [i, j] : pair_in_order(ours.size(), theirs.size(), score).pairs) pair(ours[i], theirs[j]);
  }

  LayerOutline a_;
  LayerOutline b_;
  Grouping grouping_;
  // Whether the models went through different exporters, or only one through a quantizer. Those tools express small
  // elementwise and layout steps differently, so such steps are not reported as changes.
  bool is_rewritten_;
  // Whether both graphs have their anchors in the same places. A product then never pairs with one at another depth,
  // as the first of an MLP's two otherwise might with the second, whose MACs are equal.
  bool has_same_frame_;
  Groups groups_;
  std::vector<int> pair_of_;  // for each paired layer of either model, the pair's layer in A; otherwise `none`
};

}  // namespace

std::vector<Counterparts> align(const TimedModel& a, const TimedModel& b) {
  return Aligner(a, b, Grouping::for_time).align({});
}

std::vector<Counterparts> align_outputs(const TimedModel& a, const TimedModel& b, const std::map<int, int>& partners) {
  return Aligner(a, b, Grouping::for_outputs).align(partners);
}

}  // namespace opscope
