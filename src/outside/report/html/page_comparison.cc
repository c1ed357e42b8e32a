// A comparison as its page needs it: a bounded choice of its layers, and what the public JSON leaves to be derived.

#include <algorithm>
#include <numeric>

#include "common/base/units.h"
#include "outside/report/html/page_parts.h"

namespace opscope {
namespace {

// The page's flags for the parts that a layer plays in the result of --accuracy.
std::vector<const char*> roles_of(const LayerChange& layer, const Difference& found) {
  std::vector<const char*> roles;
  if (!found.accuracy) return roles;
  const Accuracy& accuracy = *found.accuracy;
  if (accuracy.worst_layer == layer.group) roles.push_back("is_worst");
  if (accuracy.first_nonfinite && accuracy.first_nonfinite->layer == layer.group) roles.push_back("is_first_nonfinite");
  if (accuracy.advice && std::ranges::count(accuracy.advice->layers, layer.group) > 0) roles.push_back("is_advised");
  return roles;
}

// The indices of the layers to list, in order. Those whose time changed most get the room that is left by those that
// have a role, those that add the most error, and an even sample that keeps the shape of the error along the model.
std::vector<size_t> layers_to_list(const Difference& found, size_t most) {
  const std::vector<LayerChange>& layers = found.layers;
  std::vector<size_t> order(layers.size());
  std::iota(order.begin(), order.end(), 0);
  if (layers.size() <= most) return order;

  std::vector<bool> is_wanted(layers.size());
  std::vector<size_t> by_error = order;
  std::ranges::stable_sort(by_error, std::greater(), [&](size_t i) { return layers[i].error.added_error; });
  for (const size_t i : std::span(by_error).first(most / 3)) is_wanted[i] = layers[i].error.added_error > 0;
  const size_t stride = 4 * layers.size() / most + 1;
  for (size_t i = 0; i < layers.size(); ++i) {
    const std::optional<uint32_t> position = layers[i].error.position;
    if (i < most / 3 || (position && *position % stride == 0) || !roles_of(layers[i], found).empty())
      is_wanted[i] = true;
  }
  std::ranges::stable_partition(order, [&](size_t i) { return static_cast<bool>(is_wanted[i]); });
  order.resize(most);
  std::ranges::sort(order);
  return order;
}

// Says in each of `rows`, the JSON of the `listed` layers, which block holds it and which roles it has.
void describe_layers(const Difference& found, std::span<const size_t> listed, Json& rows) {
  std::vector<OperatorPlace> places;
  for (const LayerChange& layer : found.layers) places.push_back(layer.place);
  const FoldedTree tree = fold_paths(places);
  for (size_t row = 0; row < listed.size(); ++row) {
    for (const char* role : roles_of(found.layers[listed[row]], found)) rows[row][role] = true;
    const std::optional<size_t> copy = tree.copy_of[listed[row]];
    if (!copy) continue;
    const BlockPlace& block = tree.blocks[tree.copies[*copy].block];
    set_fields(rows[row], {{"block", block.path}, {"model", or_null(block.model)}});
  }
}

}  // namespace

Json page_comparison(const Difference& found, size_t most_layers, std::vector<std::string>& notes) {
  const std::vector<size_t> listed = layers_to_list(found, most_layers);
  std::vector<LayerChange> layers;
  for (const size_t i : listed) layers.push_back(found.layers[i]);
  if (layers.size() < found.layers.size()) {
    const std::string count = plural(std::ssize(layers), "layer");
    notes.push_back(found.accuracy ? fmt::format("Only {} are listed: those whose time changed most, those that add "
                                                 "the most error, and an even sample of the others.",
                                                 count)
                                   : fmt::format("Only the {} that changed most are listed.", count));
  }
  const auto is_compared = [](const LayerChange& layer) { return layer.error.position.has_value(); };
  Json result = comparison_json(found, layers);
  set_fields(result, {{"of_benchmarks", found.of_benchmarks},
                      {"layer_count", found.layers.size()},
                      {"compared_layer_count", std::ranges::count_if(found.layers, is_compared)},
                      {"largest_error", or_null(largest_error(found.outputs))},
                      {"has_time_gate", found.has_time_gate()}});
  describe_layers(found, listed, result["layers"]);
  if (found.accuracy && found.accuracy->advice) result["accuracy"]["advice"]["code"] = found.code_of_advice();
  return result;
}

}  // namespace opscope
