// Aligns two models in three steps:
// 1. Pair the anchors, which are the layers that multiply. No runtime adds or removes a convolution or a matrix
//    product, or changes its MACs, so these are the easiest to recognise.
// 2. Pair the other layers in each stretch. A stretch is the layers from one pair of anchors up to the next pair.
// 3. Join an unpaired layer to a neighbour if it is no real change to the model, as with a cast or a fused ReLU.
// alignment_rules.h has the choices in these steps that differ between comparing times and comparing outputs.

#include "outside/diff/alignment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "common/base/text.h"
#include "outside/diff/alignment_rules.h"
#include "outside/diff/sequences.h"

namespace opscope {
namespace {

// The models may run parallel branches in different orders. A moved anchor is looked for this many places either way.
constexpr size_t farthest_move = 64;

class Aligner {
 public:
  Aligner(const TimedModel& a, const TimedModel& b, const AlignmentRules& rules)
      : rules_(rules),
        pairs_(a, b),
        absorbs_small_steps_(rules.absorbs_small_steps(pairs_)),
        has_same_frame_(pairs_.has_edges && a_.places_of_anchors() == b_.places_of_anchors()) {}

  std::vector<Counterparts> align(const std::map<int, int>& partners) && {
    for (const LayerOutline* side : {&a_, &b_}) {
      for (const LayerWork& work : side->model.work) {
        for (const int layer : work.layers) pairs_.join_group(*side, layer, pairs_.group_of(*side, work.layers[0]));
      }
    }
    a_.model.has_order || b_.model.has_order ? pair_by_structure(partners) : pair_by_name();

    std::map<int, Counterparts> by_group;
    for (int layer = 0; layer < std::ssize(a_.order); ++layer) by_group[pairs_.group_of(a_, layer)].a.push_back(layer);
    for (int layer = 0; layer < std::ssize(b_.order); ++layer) by_group[pairs_.group_of(b_, layer)].b.push_back(layer);
    std::vector<Counterparts> all;
    for (auto& [group, members] : by_group) all.push_back(std::move(members));
    return all;
  }

 private:
  void pair_by_structure(const std::map<int, int>& partners) {
    pair_anchors();
    for (const auto& [a, b] : partners) pairs_.note_pair(a, b);
    for (const int b : b_.anchors) {
      if (const int a = pairs_.pair_of(b_, b); a != none) pairs_.join_pair(b_, b, a);
    }
    rules_.join_to_anchors(pairs_);
    std::map<int, Counterparts> stretches;
    list_stretches(a_, stretches, &Counterparts::a);
    list_stretches(b_, stretches, &Counterparts::b);
    for (auto& [anchor, stretch] : stretches) {
      rules_.pair_out_of_order(pairs_, stretch);
      pair_stretch(stretch);
    }
    absorb_leftovers();
  }

  void pair_by_name() {
    std::map<std::string_view, int> groups;
    for (const LayerOutline* side : {&a_, &b_}) {
      for (const int layer : side->order) {
        const auto named = groups.try_emplace(side->at(layer).name, pairs_.group_of(*side, layer)).first;
        pairs_.join_group(*side, layer, named->second);
      }
    }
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
    for (const auto& [i, j] : best.pairs) pairs_.note_pair(a_.anchors[i], b_.anchors[j]);
    for (const int place : {2, 0})
      pair_moved([&](int a, int b) { return macs_likeness(a, b, scale) > 0.999 && same_place(a, b) >= place; });
    if (pairs_.has_edges)
      pair_moved([&](int a, int b) { return a_.at(a).kind == b_.at(b).kind && same_place(a, b) == 2; });
  }

  // Pairs the anchors that pair_in_order() could not, because the models have them in different orders.
  void pair_moved(const std::function<bool(int, int)>& is_same) {
    std::vector<size_t> place_in_b(a_.order.size());
    for (size_t j = 0; j < b_.anchors.size(); ++j) {
      if (const int a = pairs_.pair_of(b_, b_.anchors[j]); a != none) place_in_b[a] = j;
    }
    size_t near = 0;
    for (const int a : a_.anchors) {
      if (pairs_.is_paired(a_, a)) near = place_in_b[a];
      for (size_t step = 0; !pairs_.is_paired(a_, a) && step < 2 * farthest_move; ++step) {
        const size_t j = step % 2 == 0 ? near + step / 2 : near - (step + 1) / 2;
        if (j < b_.anchors.size() && !pairs_.is_paired(b_, b_.anchors[j]) && is_same(a, b_.anchors[j]))
          pairs_.note_pair(a, b_.anchors[j]);
      }
    }
  }

  // Adds each of one side's unpaired layers, except auxiliary ones, to the stretch of the anchor that it follows.
  void list_stretches(const LayerOutline& side, std::map<int, Counterparts>& stretches,
                      std::vector<int> Counterparts::* list) const {
    const std::vector<bool> is_skipped = rules_.skipped_layers(pairs_, side);
    std::vector<int> stretch_of(side.order.size(), none);
    for (const int layer : side.order) {
      const int paired = pairs_.pair_of(side, layer);
      stretch_of[layer] = paired != none ? paired : rules_.stretch_of(side, layer, stretch_of);
      if (paired == none && !is_auxiliary(side, layer) && !is_skipped[layer])
        (stretches[stretch_of[layer]].*list).push_back(layer);
    }
  }

  double light_score(int a, int b) const {
    if (const std::optional<double> score = rules_.fixed_score(pairs_, a, b)) return *score;
    const ModelLayer& ours = a_.at(a);
    const ModelLayer& theirs = b_.at(b);
    const bool same_type = a_.types[a] == b_.types[b];
    const bool same_name = ours.name == theirs.name;
    // Some profiles give no types. Two empty types match only if the layers have the same name or A's kind is known.
    if (same_type && (ours.kind != Kind::other || !ours.type.empty() || same_name))
      return (same_name ? 4 : 3) + rules_.same_type_bonus(pairs_, a, b);
    const auto is_pool = [](Kind kind) { return kind == Kind::pool || kind == Kind::reduce; };
    if (ours.kind != theirs.kind) return is_pool(ours.kind) && is_pool(theirs.kind) ? 1 : 0;
    return ours.kind == Kind::other || is_fused_away(a_, a) || is_fused_away(b_, b) ? 0 : 1;
  }

  void pair_stretch(const Counterparts& stretch) {
    auto pairs = pair_in_order(stretch.a.size(), stretch.b.size(), [&](size_t i, size_t j) {
                   return light_score(stretch.a[i], stretch.b[j]);
                 }).pairs;
    for (const auto& [i, j] : pairs) pairs_.pair(stretch.a[i], stretch.b[j]);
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
      a_.keep_between_products(ours);
      b_.keep_between_products(theirs);
    }
    for (const int a : ours) pairs_.pair(a, theirs[0]);
    for (const int b : theirs) pairs_.pair(ours[0], b);
  }

  static bool has_attention(const LayerOutline& side, std::span<const int> layers) {
    return std::ranges::any_of(layers, [&](int layer) { return side.at(layer).kind == Kind::attention; });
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
           (absorbs_small_steps_ && (kind == Kind::elementwise || kind == Kind::layout));
  }

  // A layer with no counterpart joins a neighbour's group, unless it is a real difference between the models.
  void absorb_leftovers() {
    std::vector<bool> is_kept(pairs_.layer_count());  // for each group, whether it gets its own row in the diff
    for (const LayerOutline* side : {&a_, &b_}) {
      for (const int layer : side->order) {
        if (pairs_.is_paired(*side, layer) || !is_absorbed(*side, layer)) is_kept[pairs_.group_of(*side, layer)] = true;
      }
    }
    for (const LayerOutline* side : {&a_, &b_}) {
      const auto absorb = [&](int layer, int neighbour) {
        if (neighbour != none && !is_kept[pairs_.group_of(*side, layer)] && is_kept[pairs_.group_of(*side, neighbour)])
          pairs_.join_group(*side, layer, pairs_.group_of(*side, neighbour));
      };
      const auto layers = static_cast<int>(side->order.size());
      for (const bool is_last_round : {false, true}) {
        for (int layer = 0; layer < layers; ++layer)
          absorb(layer, is_last_round || !rules_.serves_next(*side, layer) ? side->before[layer] : none);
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
                           [&](int layer) { return !is_kept[pairs_.group_of(side, layer)]; });
      return found;
    };
    const std::vector<int> ours = isolated_in(a_);
    const std::vector<int> theirs = isolated_in(b_);
    const auto score = [&](size_t i, size_t j) { return a_.types[ours[i]] == b_.types[theirs[j]] ? 1 : 0; };
    for (const auto& [i, j] : pair_in_order(ours.size(), theirs.size(), score).pairs) pairs_.pair(ours[i], theirs[j]);
  }

  const AlignmentRules& rules_;
  LayerPairs pairs_;
  const LayerOutline& a_ = pairs_.a;
  const LayerOutline& b_ = pairs_.b;
  bool absorbs_small_steps_;
  // Whether both graphs have their anchors in the same places. A product then never pairs with one at another depth,
  // as the first of an MLP's two otherwise might with the second, whose MACs are equal.
  bool has_same_frame_;
};

}  // namespace

std::vector<Counterparts> align(const TimedModel& a, const TimedModel& b) {
  return Aligner(a, b, AlignmentRules()).align({});
}

std::vector<Counterparts> align_outputs(const TimedModel& a, const TimedModel& b, const std::map<int, int>& partners) {
  return Aligner(a, b, rules_for_outputs()).align(partners);
}

}  // namespace opscope
