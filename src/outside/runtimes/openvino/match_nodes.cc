// A node lists some of its layers by name, but often not the one that multiplies: a MatMul with a bias is named after
// the Add, and attention after its second product. Some nodes have only names that OpenVINO made up. So:
// 1. A node takes the layers that it names.
// 2. A node that still lacks a product takes the nearest free one before its layers.
// 3. A node that still lacks its main layer takes a free one of its kind at the same depth, if only one fits.

#include "outside/runtimes/openvino/match_nodes.h"

#include <set>
#include <unordered_map>

#include "common/base/text.h"
#include "outside/runtimes/openvino/node_cost.h"
#include "outside/runtimes/openvino/operator_kinds.h"

namespace opscope::openvino {
namespace {

// The kinds that a runtime may run as each other are made equal.
Kind family_of(Kind kind) {
  return kind == Kind::depthwise_conv ? Kind::conv : kind == Kind::pool ? Kind::reduce : kind;
}

class NodeMatcher {
 public:
  NodeMatcher(const RuntimeGraph& graph, const SourceLayers& source)
      : nodes_(graph.nodes), source_(source), matched_(nodes_.size()), is_taken_(source.layers.size()) {
    std::unordered_map<std::string_view, uint32_t> writers;
    for (uint32_t index = 0; index < source.layers.size(); ++index) {
      const SourceLayer& layer = source.layers[index];
      std::vector<uint32_t>& producers = producers_.emplace_back();
      int depth = 0;
      for (const std::string& input : layer.inputs) {
        const auto writer = writers.find(input);
        if (input.empty() || writer == writers.end()) continue;
        producers.push_back(writer->second);
        depth = std::max(depth, depths_[writer->second]);
      }
      depths_.push_back(depth + products_of(index));
      by_depth_.emplace(depths_.back(), index);
      for (const std::string& output : layer.outputs) writers[output] = index;
      if (const auto [entry, is_new] = by_name_.emplace(layer.name, index); !is_new) entry->second.reset();
    }
    // OpenVINO names a layer that writes one of the model's outputs after that output.
    for (const auto& [output, index] : writers) by_name_.emplace(output, index);
  }

  std::vector<std::vector<uint32_t>> match() && {
    for (size_t node = 0; node < nodes_.size(); ++node) take_named(node, false);
    for (size_t node = 0; node < nodes_.size(); ++node) take_named(node, true);
    std::vector<int> depths;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      const int depth = depth_of(nodes_[node], depths);
      depths.push_back(depth);
      for (const uint32_t producer : nodes_[node].producers) depths.back() = std::max(depths.back(), depths[producer]);
      if (!computes_layers(nodes_[node])) continue;
      while (lacks_product(node) && take_product_before(node)) {
      }
      if (lacks_product(node) || matched_[node].empty()) take_by_depth(node, depth);
    }
    return std::move(matched_);
  }

 private:
  // That of the node's main layer. A convolution's later inputs belong to the layers fused after it, such as a sum.
  static int depth_of(const Node& node, const std::vector<int>& depths) {
    if (node.is_constant) return 0;
    int depth = 0;
    for (const uint32_t producer : node.producers) {
      depth = std::max(depth, depths[producer]);
      if (node.type == "Convolution") break;
    }
    return depth + products_in(node);
  }

  int products_of(uint32_t layer) const {
    const Kind kind = source_.layers[layer].kind;
    return kind == Kind::attention ? 2 : static_cast<int>(has_macs(kind));
  }

  bool lacks_product(size_t node) const {
    int products = 0;
    for (const uint32_t layer : matched_[node]) products += products_of(layer);
    return products < products_in(nodes_[node]);
  }

  bool has_same_weights(size_t node, uint32_t layer) const {
    const auto& inputs = nodes_[node].inputs;
    const auto& count = source_.weight_counts[layer];
    return !count ||
           std::ranges::any_of(inputs, [&](const NamedTensor& input) { return product(input.tensor.dims) == count; });
  }

  void take(size_t node, uint32_t layer) {
    is_taken_[layer] = true;
    matched_[node].push_back(layer);
  }

  // A layer that OpenVINO splits gives its parts names such as "conv/WithoutBiases". Its own name may go to a part that
  // does not multiply, such as the bias.
  void take_named(size_t node, bool without_suffix) {
    if (!computes_layers(nodes_[node])) return;
    for (std::string_view name : original_layers_of(nodes_[node])) {
      if (without_suffix && by_name_.contains(name)) continue;
      const auto found = by_name_.find(without_suffix ? name.substr(0, name.rfind('/')) : name);
      if (found == by_name_.end() || !found->second || is_taken_[*found->second]) continue;
      if (products_of(*found->second) == 0 || lacks_product(node)) take(node, *found->second);
    }
  }

  // Searches back from the node's layers, through free layers only.
  bool take_product_before(size_t node) {
    std::set<uint32_t> seen(matched_[node].begin(), matched_[node].end());
    for (std::vector<uint32_t> reached = matched_[node]; !reached.empty();) {
      std::vector<uint32_t> products;
      for (const uint32_t layer : std::exchange(reached, {})) {
        for (const uint32_t producer : producers_[layer]) {
          if (is_taken_[producer] || !seen.insert(producer).second) continue;
          if (products_of(producer) == 0) {
            reached.push_back(producer);
          } else if (has_same_weights(node, producer)) {
            products.push_back(producer);
          }
        }
      }
      if (products.size() == 1) take(node, products[0]);
      if (!products.empty()) return products.size() == 1;
    }
    return false;
  }

  // A depth is the most products on a path from the inputs. Light layers are too many for it to tell them apart.
  void take_by_depth(size_t node, int depth) {
    const Kind kind = family_of(kind_of(nodes_[node].type));
    if (!has_macs(kind) && kind != Kind::norm && kind != Kind::reduce && kind != Kind::softmax && kind != Kind::resize)
      return;
    std::vector<uint32_t> fitting;
    for (auto [entry, last] = by_depth_.equal_range(depth); entry != last; ++entry) {
      const uint32_t layer = entry->second;
      if (!is_taken_[layer] && family_of(source_.layers[layer].kind) == kind &&
          (!has_macs(kind) || has_same_weights(node, layer)))
        fitting.push_back(layer);
    }
    if (fitting.size() == 1) take(node, fitting[0]);
  }

  const std::vector<Node>& nodes_;
  const SourceLayers& source_;
  std::vector<std::vector<uint32_t>> matched_;  // by node
  std::vector<bool> is_taken_;                  // by layer, as the next two are
  std::vector<std::vector<uint32_t>> producers_;
  std::vector<int> depths_;
  std::multimap<int, uint32_t> by_depth_;
  std::unordered_map<std::string_view, std::optional<uint32_t>> by_name_;  // empty for a name that layers share
};

}  // namespace

bool computes_layers(const Node& node) {
  return !node.is_constant && !one_of(node.type, {"Input", "Output", "Reorder"});
}

std::vector<std::vector<uint32_t>> match_nodes(const RuntimeGraph& graph, const SourceLayers& source) {
  return NodeMatcher(graph, source).match();
}

// A name that has a comma cannot be told from two names, unless it is the node's own.
std::vector<std::string_view> original_layers_of(const Node& node) {
  if (node.original_layers == node.name) return {node.name};
  std::vector<std::string_view> names = split(node.original_layers, ',');
  std::erase(names, "");
  return names;
}

}  // namespace opscope::openvino
