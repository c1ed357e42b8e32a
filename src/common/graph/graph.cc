#include "common/graph/graph.h"

namespace opscope {

const Attribute& Layer::attribute(std::string_view key) const {
  static const Attribute absent;
  const auto found = attributes.find(key);
  return found == attributes.end() ? absent : found->second;
}

int64_t Layer::integer(std::string_view key, int64_t absent, size_t index) const {
  const auto& ints = attribute(key).ints;
  return index < ints.size() ? ints[index] : absent;
}

std::vector<std::string> Graph::names(const std::vector<int>& ids) const {
  std::vector<std::string> result;
  result.reserve(ids.size());
  for (const int id : ids) result.push_back(id == none ? "" : values[id].name);
  return result;
}

std::vector<Tensor> Graph::tensors(const std::vector<int>& ids) const {
  std::vector<Tensor> result;
  result.reserve(ids.size());
  for (const int id : ids) result.push_back(id == none ? Tensor{} : values[id].tensor);
  return result;
}

std::string Graph::display_name(int layer) const {
  const Layer& named = layers[layer];
  if (!named.name.empty()) return named.name;
  for (const int output : named.outputs) {
    if (output != none) return values[output].name;
  }
  return named.type;
}

std::vector<std::vector<int>> consumers_of(const Graph& graph) {
  std::vector<std::vector<int>> consumers(graph.values.size());
  for (int layer = 0; layer < std::ssize(graph.layers); ++layer) {
    for (const int input : graph.layers[layer].inputs) {
      if (input != none) consumers[input].push_back(layer);
    }
  }
  return consumers;
}

std::vector<int> topological_order(const Graph& graph) {
  const auto consumers = consumers_of(graph);
  std::vector<int> waiting(graph.layers.size());
  std::vector<int> order;
  for (int layer = 0; layer < std::ssize(graph.layers); ++layer) {
    for (const int input : graph.layers[layer].inputs) {
      if (input != none && graph.values[input].producer != none) ++waiting[layer];
    }
    if (waiting[layer] == 0) order.push_back(layer);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    const int layer = order[done];
    for (const int output : graph.layers[layer].outputs) {
      if (output == none || graph.values[output].producer != layer) continue;
      for (const int consumer : consumers[output]) {
        if (--waiting[consumer] == 0) order.push_back(consumer);
      }
    }
  }
  return order;
}

}  // namespace opscope
