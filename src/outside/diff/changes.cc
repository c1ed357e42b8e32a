#include "outside/diff/changes.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "outside/analysis/blocks/tree.h"

namespace opscope {
namespace {

// Describes the layers that one of the two models has in a group: their time, their names and their main layer.
class GroupSide {
 public:
  GroupSide(const TimedModel& model, double scale) : model_(model), ns_(model.layers.size()) {
    for (const LayerWork& work : model.work) ns_[work.layers[0]] += work.ns * scale;
  }

  std::optional<int64_t> ns(const std::vector<int>& layers) const {
    double sum = 0;
    for (const int layer : layers) sum += ns_[layer];
    return layers.empty() ? std::nullopt : std::optional<int64_t>(std::llround(std::clamp(sum, 0.0, 0x1p60)));
  }

  // The main layer's name comes first. Inserted layers are listed only if the group has no other.
  std::vector<std::string> names(std::vector<int> layers) const {
    const ModelLayer* main = layers.empty() ? nullptr : &main_layer(layers);
    std::ranges::stable_partition(layers, [&](int layer) { return &model_.layers[layer] == main; });
    std::vector<std::string> listed;
    std::unordered_set<std::string_view> seen;
    const bool has_source_layer =
        std::ranges::any_of(layers, [&](int layer) { return !model_.layers[layer].inserted; });
    for (const int index : layers) {
      const ModelLayer& layer = model_.layers[index];
      const std::string& name = layer.module.empty() ? layer.name : layer.module;
      if (!(layer.inserted && has_source_layer) && seen.insert(name).second) listed.push_back(name);
    }
    return listed;
  }

  // The layer with the most MACs. If none multiplies, the slowest one, preferring those that are not conversions or
  // views.
  const ModelLayer& main_layer(const std::vector<int>& layers) const {
    return model_.layers[std::ranges::max(layers, {}, [&](int index) {
      const ModelLayer& layer = model_.layers[index];
      return std::tuple(has_macs(layer.kind), layer.macs, !layer.inserted && layer.kind != Kind::quantize,
                        layer.kind != Kind::shape, ns_[index]);
    })];
  }

  // The place of the main layer, or else of any layer that has one. Its scope is empty if none has.
  OperatorPlace place(const std::vector<int>& layers) const {
    if (layers.empty()) return {};
    if (const OperatorPlace& main = main_layer(layers).place; !main.scope.empty()) return main;
    return model_.layers[std::ranges::max(layers, {}, [&](int i) { return !model_.layers[i].place.scope.empty(); })]
        .place;
  }

 private:
  const TimedModel& model_;
  std::vector<double> ns_;  // for each layer, the time of the operators whose main layer it is
};

// One format may write a module's path as encoder/layer.0, and another as encoder.layer.0.
std::string with_points(std::string scope) {
  std::ranges::replace(scope, '/', '.');
  return scope;
}

}  // namespace

std::vector<LayerChange> layer_changes(const TimedModel& a, double a_scale, const TimedModel& b, double b_scale,
                                       std::span<const Counterparts> groups) {
  const GroupSide ours(a, a_scale);
  const GroupSide theirs(b, b_scale);
  std::vector<LayerChange> changes;
  std::unordered_map<std::string, int> uses;
  std::unordered_map<std::string, std::string_view> scopes_of_a;
  for (const ModelLayer& layer : a.layers) scopes_of_a.try_emplace(with_points(layer.place.scope), layer.place.scope);
  for (const Counterparts& group : groups) {
    const ModelLayer& main = group.a.empty() ? theirs.main_layer(group.b) : ours.main_layer(group.a);
    const int use = ++uses[main.name];
    changes.push_back({use == 1 ? main.name : fmt::format("{} #{}", main.name, use), main.kind, ours.names(group.a),
                       theirs.names(group.b), ours.ns(group.a), theirs.ns(group.b)});
    changes.back().group = changes.size() - 1;
    changes.back().place = ours.place(group.a);
    if (OperatorPlace& place = changes.back().place; place.scope.empty()) {
      place = theirs.place(group.b);
      if (const auto same = scopes_of_a.find(with_points(place.scope)); same != scopes_of_a.end())
        place.scope = same->second;
    }
  }
  put_largest_first(changes);
  return changes;
}

std::vector<BlockChange> block_changes(std::span<const LayerChange> layers) {
  std::vector<OperatorPlace> places;
  for (const LayerChange& layer : layers) places.push_back(layer.place);
  const FoldedTree tree = fold_paths(places);
  std::vector<BlockChange> blocks;
  for (const BlockPlace& place : tree.blocks) blocks.push_back({place});
  for (size_t i = 0; i < layers.size(); ++i) {
    if (!tree.copy_of[i]) continue;
    const size_t innermost = tree.copies[*tree.copy_of[i]].block;
    blocks[innermost].has_own_layers = true;
    for (std::optional<size_t> block = innermost; block; block = blocks[*block].parent_index) {
      merge_rules::sum_of_known(blocks[*block].a_ns, layers[i].a_ns);
      merge_rules::sum_of_known(blocks[*block].b_ns, layers[i].b_ns);
      if (const std::optional<double> added = layers[i].error.added_error)
        blocks[*block].added_error = std::hypot(blocks[*block].added_error.value_or(0), *added);
    }
  }
  return in_tree_order(std::move(blocks), [](const BlockChange& block) { return std::abs(block.change_ns()); });
}

void put_largest_first(std::vector<LayerChange>& changes) {
  std::ranges::stable_sort(changes, std::greater(),
                           [](const LayerChange& change) { return std::abs(change.change_ns()); });
}

}  // namespace opscope
