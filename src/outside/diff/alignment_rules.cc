#include "outside/diff/alignment_rules.h"

#include <algorithm>

#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

// The side's biases, by their anchor's pair.
std::map<int, std::vector<int>> biases_of(const LayerPairs& pairs, const LayerOutline& side) {
  std::map<int, std::vector<int>> biases;
  for (auto& [anchor, steps] : side.biases()) biases[pairs.pair_of(side, anchor)] = std::move(steps);
  biases.erase(none);
  return biases;
}

// Joins a bias to its anchor if the other side has no such layer, and so adds it inside the product.
void join_biases(LayerPairs& pairs) {
  const auto in_a = biases_of(pairs, pairs.a);
  const auto in_b = biases_of(pairs, pairs.b);
  const auto join_unmatched = [&](const LayerOutline& side, const auto& own, const auto& others) {
    for (const auto& [anchor, steps] : own) {
      if (others.contains(anchor)) continue;
      for (const int step : steps) pairs.join_pair(side, step, anchor);
    }
  };
  join_unmatched(pairs.a, in_a, in_b);
  join_unmatched(pairs.b, in_b, in_a);
}

// Joins each fused attention of `side` with the two products that stand before the same projection in `other`.
void join_attentions(LayerPairs& pairs, const LayerOutline& side, const LayerOutline& other) {
  std::map<int, int> anchor_of_pair;
  for (const int anchor : other.anchors) anchor_of_pair[pairs.pair_of(other, anchor)] = anchor;
  for (const int attention : side.anchors) {
    if (side.at(attention).kind != Kind::attention || pairs.is_paired(side, attention)) continue;
    int next = side.after[attention];
    while (next != none && !has_macs(side.at(next).kind)) next = side.after[next];
    if (next == none || !pairs.is_paired(side, next)) continue;
    const auto projection = anchor_of_pair.find(pairs.pair_of(side, next));
    if (projection == anchor_of_pair.end()) continue;
    std::vector<int> steps;
    for (int layer = other.before[projection->second]; layer != none && !pairs.is_paired(other, layer);
         layer = other.before[layer])
      steps.push_back(layer);
    if (std::ranges::none_of(steps, [&](int layer) { return has_macs(other.at(layer).kind); })) continue;
    other.keep_between_products(steps);
    const int paired = side.first == 0 ? attention : steps[0];
    pairs.join_pair(side, attention, paired);
    for (const int step : steps) pairs.join_pair(other, step, paired);
  }
}

class RulesForOutputs final : public AlignmentRules {
 public:
  void join_to_anchors(LayerPairs& pairs) const override {
    if (!pairs.has_edges) return;
    join_biases(pairs);
    join_attentions(pairs, pairs.a, pairs.b);
    join_attentions(pairs, pairs.b, pairs.a);
  }

  std::vector<bool> skipped_layers(const LayerPairs& pairs, const LayerOutline& side) const override {
    return side.inner_steps(pairs.a.model.runtime != pairs.b.model.runtime);
  }

  // Where branches of equal depth meet, both sides must choose the same one, whatever its place among the operands.
  int stretch_of(const LayerOutline& side, int layer, std::span<const int> stretches) const override {
    int stretch = AlignmentRules::stretch_of(side, layer, stretches);
    for (const int producer : side.at(layer).producers) {
      if (side.depth[producer] == side.depth[layer]) stretch = std::max(stretch, stretches[producer]);
    }
    return stretch;
  }

  // Parallel small steps, such as those that pick the sizes from a shape, may be listed in any order. Those that have
  // the same name, type and output on both sides are paired.
  void pair_out_of_order(LayerPairs& pairs, Counterparts& stretch) const override {
    std::map<std::string_view, int> in_b;
    for (const int b : stretch.b) {
      if (!pairs.b.at(b).outputs.empty()) in_b.try_emplace(pairs.b.at(b).outputs[0], b);
    }
    for (const int a : stretch.a) {
      const ModelLayer& ours = pairs.a.at(a);
      const auto found = ours.outputs.empty() ? in_b.end() : in_b.find(ours.outputs[0]);
      if (found == in_b.end()) continue;
      const int b = found->second;
      if (ours.name == pairs.b.at(b).name && pairs.a.types[a] == pairs.b.types[b]) pairs.pair(a, b);
    }
    std::erase_if(stretch.a, [&](int a) { return pairs.is_paired(pairs.a, a); });
    std::erase_if(stretch.b, [&](int b) { return pairs.is_paired(pairs.b, b); });
  }

  // Unrelated steps, such as those that build a mask, must not keep two normalizations apart.
  std::optional<double> fixed_score(const LayerPairs& pairs, int a, int b) const override {
    constexpr double norms_score = 10;
    return pairs.a.runs_as_norm(a) && pairs.b.runs_as_norm(b) ? std::optional(norms_score) : std::nullopt;
  }

  // The bonus keeps the sum of two branches from pairing with a step that adds a constant.
  double same_type_bonus(const LayerPairs& pairs, int a, int b) const override {
    return pairs.a.computed_operands(a) == pairs.b.computed_operands(b) ? 0.5 : 0;
  }

  bool absorbs_small_steps(const LayerPairs&) const override { return true; }

  // What follows a dequantization may still be a part of the earlier layer's output, as a ReLU that was folded into the
  // next quantization is.
  bool serves_next(const LayerOutline& side, int layer) const override {
    return !side.types[layer].starts_with("dequantize") && AlignmentRules::serves_next(side, layer);
  }
};

}  // namespace

// Different exporters express small steps differently, and so does a quantizer that only one model went through.
bool AlignmentRules::absorbs_small_steps(const LayerPairs& pairs) const {
  return pairs.a.model.runtime != pairs.b.model.runtime ||
         pairs.a.has_kind(Kind::quantize) != pairs.b.has_kind(Kind::quantize);
}

bool AlignmentRules::serves_next(const LayerOutline& side, int layer) const {
  const ModelLayer& found = side.at(layer);
  return side.types[layer] == "pad" || dialect_of(found).prepares_next_input(found.type);
}

const AlignmentRules& rules_for_outputs() {
  static const RulesForOutputs rules;
  return rules;
}

}  // namespace opscope
