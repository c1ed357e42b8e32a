// One model's layers, arranged for pairing with another's. An anchor is a layer that multiplies.
#pragma once

#include <map>
#include <set>

#include "outside/diff/timed_model.h"

namespace opscope {

// The lists other than `order` and `anchors` are indexed by layer.
struct LayerOutline {
  const TimedModel& model;
  int first;                       // the number of its first layer, when both models' layers are numbered together
  std::vector<std::string> types;  // in a spelling that is the same in every dialect
  std::vector<int> order;          // the layers, in the order in which they are paired
  std::vector<int> before;         // the layer that it follows, or `none`
  std::vector<int> after;          // the layer that follows it, or `none`
  std::vector<int> depth;          // the most anchors on a path from the inputs, including itself
  std::vector<int> height;         // the most anchors on a path to the outputs, excluding itself
  std::vector<int> anchors;        // in the same order as `order`

  LayerOutline(const TimedModel& timed, int first_number, bool by_edges);

  const ModelLayer& at(int layer) const { return model.layers[layer]; }
  bool has_kind(Kind kind) const;
  double macs() const;
  std::multiset<std::pair<int, int>> places_of_anchors() const;  // their depths and heights

  // How many of the layer's operands are computed, as opposed to constants, which may be stored in quantized form.
  int64_t computed_operands(int layer) const;
  bool runs_as_norm(int layer) const { return at(layer).place.kind == Kind::norm; }

  // Drops the layers before the first that multiplies, and after the last. At least one of them must multiply.
  void keep_between_products(std::vector<int>& layers) const;

  // For each anchor that has one, the layer that adds a constant to it, and those before it that scale an integer
  // product.
  std::map<int, std::vector<int>> biases() const;

  // Marks the layers that have no output of their own to pair. An anchor's operator may compute some before the anchor,
  // such as its scales. With `has_other_runtime`, the other side also lacks the steps of a fused normalization, and
  // those that pick a size from a shape.
  std::vector<bool> inner_steps(bool has_other_runtime) const;

 private:
  void follow_edges();
  void sort_by_place(const std::vector<int>& steps);
  void place_inserted();
};

}  // namespace opscope
