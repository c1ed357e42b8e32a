#include "outside/diff/outline.h"

#include <algorithm>
#include <numeric>

#include "common/base/text.h"
#include "outside/runtimes/dialect.h"

namespace opscope {
namespace {

// All activations that only clamp become "relu".
std::string comparable_type_of(const ModelLayer& layer) {
  const std::string type = dialect_of(layer).comparable_type(layer.type);
  return one_of(type, {"clip", "clamp", "hardtanh", "relu6"}) ? "relu" : type;
}

}  // namespace

LayerOutline::LayerOutline(const TimedModel& timed, int first_number, bool by_edges)
    : model(timed),
      first(first_number),
      order(timed.layers.size()),
      before(order.size(), none),
      after(before),
      depth(order.size()),
      height(depth) {
  for (const ModelLayer& layer : model.layers) types.push_back(comparable_type_of(layer));
  std::iota(order.begin(), order.end(), 0);
  if (by_edges) {
    follow_edges();
  } else {
    for (int i = 1; i < std::ssize(order); ++i) after[before[i] = i - 1] = i;
  }
  place_inserted();
  std::ranges::copy_if(order, std::back_inserter(anchors), [&](int layer) { return has_macs(at(layer).kind); });
}

// Sets each layer's neighbours, depth and height from the graph's edges, and sorts the layers by them.
void LayerOutline::follow_edges() {
  std::vector<int> steps(order.size());  // how many layers it comes after the last anchor
  for (const int layer : order) {
    for (const int producer : at(layer).producers) {
      if (after[producer] == none) after[producer] = layer;
      if (before[layer] == none ||
          std::pair(depth[producer], steps[producer]) > std::pair(depth[before[layer]], steps[before[layer]]))
        before[layer] = producer;
    }
    const bool is_anchor = has_macs(at(layer).kind);
    depth[layer] = (before[layer] == none ? 0 : depth[before[layer]]) + (is_anchor ? 1 : 0);
    steps[layer] = is_anchor || before[layer] == none ? 0 : steps[before[layer]] + 1;
  }
  for (auto layer = static_cast<int>(order.size()); layer-- > 0;) {
    for (const int producer : at(layer).producers)
      height[producer] = std::max(height[producer], height[layer] + (has_macs(at(layer).kind) ? 1 : 0));
  }
  sort_by_place(steps);
}

// Two files may list the same parallel branches in different orders. Branches that are alike, as an attention's
// queries and keys are, differ in which operand they become where they meet another.
void LayerOutline::sort_by_place(const std::vector<int>& steps) {
  std::vector<int> operand(order.size());
  for (auto layer = static_cast<int>(order.size()); layer-- > 0;) {
    if (after[layer] == none) continue;
    const std::vector<int>& operands = at(after[layer]).producers;
    const auto is_branch = [&](int producer) { return depth[producer] > 0; };
    operand[layer] =
        std::ranges::count_if(operands, is_branch) > 1
            ? static_cast<int>(std::count_if(operands.begin(), std::ranges::find(operands, layer), is_branch))
            : operand[after[layer]];
  }
  std::ranges::stable_sort(
      order, {}, [&](int layer) { return std::tuple(depth[layer], steps[layer], -height[layer], operand[layer]); });
}

// An operator that the runtime inserted has no edges, so its neighbours are those that ran just before and after it.
void LayerOutline::place_inserted() {
  for (size_t i = 0; model.has_edges && i < model.work.size(); ++i) {
    const int layer = model.work[i].layers[0];
    if (!at(layer).inserted) continue;
    before[layer] = i > 0 ? model.work[i - 1].layers[0] : none;
    after[layer] = i + 1 < model.work.size() ? model.work[i + 1].layers[0] : none;
  }
}

bool LayerOutline::has_kind(Kind kind) const { return std::ranges::count(model.layers, kind, &ModelLayer::kind) != 0; }

double LayerOutline::macs() const {
  return std::accumulate(anchors.begin(), anchors.end(), 0.0,
                         [&](double sum, int layer) { return sum + at(layer).macs.value_or(0); });
}

std::multiset<std::pair<int, int>> LayerOutline::places_of_anchors() const {
  std::multiset<std::pair<int, int>> places;
  for (const int anchor : anchors) places.emplace(depth[anchor], height[anchor]);
  return places;
}

int64_t LayerOutline::computed_operands(int layer) const {
  return std::ranges::count_if(at(layer).producers, [&](int producer) {
    return at(producer).kind != Kind::quantize || !at(producer).producers.empty();
  });
}

void LayerOutline::keep_between_products(std::vector<int>& layers) const {
  const auto multiplies = [&](int layer) { return has_macs(at(layer).kind); };
  layers.erase(std::find_if(layers.rbegin(), layers.rend(), multiplies).base(), layers.end());
  layers.erase(layers.begin(), std::ranges::find_if(layers, multiplies));
}

std::map<int, std::vector<int>> LayerOutline::biases() const {
  std::map<int, std::vector<int>> found;
  for (const int layer : order) {
    if (types[layer] != "add" || computed_operands(layer) != 1) continue;
    std::vector<int> steps = {layer};
    int earlier = before[layer];
    for (const std::string_view type : {"mul", "cast"}) {
      if (earlier != none && types[earlier] == type) steps.push_back(std::exchange(earlier, before[earlier]));
    }
    if (earlier != none && has_macs(at(earlier).kind)) found.try_emplace(earlier, std::move(steps));
  }
  return found;
}

std::vector<bool> LayerOutline::inner_steps(bool has_other_runtime) const {
  std::vector<bool> is_inner(order.size());
  for (const LayerWork& work : model.work) {
    const int main = work.layers[0];
    const bool is_product = has_macs(at(main).kind) && at(main).kind != Kind::attention;
    for (const int layer : std::span(work.layers).subspan(1)) {
      const bool is_residual_sum = types[layer] == "add" && computed_operands(layer) == 2;
      is_inner[layer] = is_product ? layer < main && !has_macs(at(layer).kind)
                                   : has_other_runtime && runs_as_norm(main) && !is_residual_sum;
    }
  }
  for (const int layer : order) {
    const std::vector<int>& producers = at(layer).producers;
    if (has_other_runtime && at(layer).kind == Kind::gather && producers.size() == 1 && types[producers[0]] == "shape")
      is_inner[layer] = true;
  }
  return is_inner;
}

}  // namespace opscope
