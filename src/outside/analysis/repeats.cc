#include "outside/analysis/repeats.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "common/base/text.h"
#include "outside/analysis/models.h"

namespace opscope {
namespace {

constexpr size_t deepest_block = 32;  // An operator that lies deeper counts in its ancestor at this depth.
constexpr size_t most_traits = 64;
constexpr std::string_view decimal_digits = "0123456789";

using Indexes = std::vector<size_t>;

uint64_t hash_of_text(std::string_view text) { return std::hash<std::string_view>()(text); }
uint64_t mixed_hash(uint64_t a, uint64_t b) { return ((a << 7 | a >> 57) ^ b) * 0x9e3779b97f4a7c15 + 1; }

bool is_digit_at(std::string_view text, size_t i) { return i < text.size() && text[i] >= '0' && text[i] <= '9'; }
bool is_lowercase_at(std::string_view text, size_t i) { return i < text.size() && text[i] >= 'a' && text[i] <= 'z'; }
size_t end_of_digits(std::string_view text, size_t from) {
  return std::min(text.find_first_not_of(decimal_digits, from), text.size());
}

// A path is cut into segments, each a separator and a name: "layers", ".3", ".mlp". This returns the first. The point
// in a name such as "mobilenet_1.00_224" separates nothing.
std::string_view first_segment(std::string_view path) {
  size_t end = path.find_first_of("./", 1);
  for (; end != std::string_view::npos && path[end] == '.'; end = path.find_first_of("./", end + 1)) {
    const size_t after = end_of_digits(path, end + 1);
    const bool is_in_number = is_digit_at(path, end - 1) && after == end + 3 && path.substr(after).starts_with('_') &&
                              is_digit_at(path, after + 1);
    if (!is_in_number) break;
  }
  return path.substr(0, end);
}

bool is_bare_index(std::string_view segment) {
  return is_digit_at(segment, segment.size() - 1) && end_of_digits(segment, 1) == segment.size() &&
         (is_digit_at(segment, 0) || contains("./_", segment.substr(0, 1)));
}

// The segment with * for its last number, as for ".3", "block3", "Mixed_5b" and "layer_3_norm". Empty if it has none.
std::string index_pattern(std::string_view segment) {
  const size_t last = segment.find_last_of(decimal_digits);
  if (last == std::string_view::npos) return "";
  const size_t first = segment.find_last_not_of(decimal_digits, last) + 1;
  const bool has_letter = last + 2 == segment.size() && is_lowercase_at(segment, last + 1);
  return fmt::format("{}*{}", segment.substr(0, first), has_letter ? "" : segment.substr(last + 1));
}

// Keras has no path for a block, and names its layers block_3_expand and block_3_project instead. This returns
// "block_3", or the whole segment if it is no such name.
std::string_view indexed_head(std::string_view segment) {
  for (size_t end = segment.find('_', 1); end != std::string_view::npos; end = segment.find('_', end + 1)) {
    if (is_digit_at(segment, end - 1) || (is_lowercase_at(segment, end - 1) && is_digit_at(segment, end - 2)))
      return segment.find_first_not_of("0123456789_", end) == std::string_view::npos ? segment : segment.substr(0, end);
  }
  return segment;
}

std::string without_index(std::string_view segment) {
  std::string stem(segment);
  std::erase_if(stem, [](char c) { return contains("0123456789./_", std::string_view(&c, 1)); });
  return stem;
}

// The start of `scope` that ends before its first index and that index's name: "model" for "model.layers.3.mlp".
std::vector<std::string_view> named_start(std::string_view scope) {
  std::vector<std::string_view> segments;
  for (; !scope.empty() && segments.size() < deepest_block; scope.remove_prefix(segments.back().size())) {
    const std::string_view segment = first_segment(scope);
    if (is_bare_index(segment) && !segments.empty()) segments.pop_back();
    if (is_digit_at(segment, segment.size() - 1)) break;
    segments.push_back(segment);
  }
  return segments;
}

// Sorts the operators into trees, one for each model. A model that lies wholly under a path such as "model.encoder" is
// a part that was called alone. It joins the others under "model", unless they could belong to two different wholes.
std::map<std::string_view, Indexes> operators_by_tree(std::span<const OperatorPlace> operators) {
  std::map<std::string_view, Indexes> trees;
  for (size_t i = 0; i < operators.size(); ++i) {
    if (!operators[i].scope.empty()) trees[operators[i].model].push_back(i);
  }
  if (trees.size() < 2) return trees;

  struct Family {
    std::set<std::string_view> wholes;
    std::vector<std::string_view> parts;
    std::set<std::vector<std::string_view>> starts_of_parts;
  };
  std::map<std::string_view, Family> by_top;
  for (const auto& [model, members] : trees) {
    std::vector<std::string_view> start = named_start(operators[members[0]].scope);
    for (const size_t i : members)
      start.erase(std::ranges::mismatch(start, named_start(operators[i].scope)).in1, start.end());
    if (start.size() >= 2) {
      by_top[start[0]].parts.push_back(model);
      by_top[start[0]].starts_of_parts.insert(start);
    } else {
      for (const size_t i : members) by_top[first_segment(operators[i].scope)].wholes.insert(model);
    }
  }
  for (const auto& [top, family] : by_top) {
    if (family.parts.empty() || family.wholes.size() > 1 || family.starts_of_parts.size() < family.parts.size())
      continue;
    const std::string_view whole = family.wholes.empty() ? family.parts[0] : *family.wholes.begin();
    for (const std::string_view part : family.parts) {
      if (part == whole) continue;
      std::ranges::copy(trees[part], std::back_inserter(trees[whole]));
      trees.erase(part);
    }
  }
  return trees;
}

// A path as the source gave it, with what is needed to tell whether it is like its siblings.
struct PathNode {
  std::string_view path;
  std::string_view segment;
  std::optional<size_t> parent;
  Indexes children;
  Indexes operators;  // those directly in it
  size_t size = 0;    // how many operators it holds in all
  bool multiplies = false;
  std::set<uint64_t> traits;  // the names of its children, and the kinds of its own operators
  // It is set only for a single layer, which has no structure to compare, and is a hash of the work that it does.
  std::optional<uint64_t> layer_work;
};

// The children of the same name in all copies of a block.
struct SameNamed {
  std::string_view segment;
  Indexes nodes;
};

class PathFolder {
 public:
  explicit PathFolder(std::span<const OperatorPlace> operators) : operators_(operators) {
    tree_.copy_of.resize(operators.size());
  }

  FoldedTree fold() && {
    for (const auto& [model, members] : operators_by_tree(operators_)) {
      const bool is_one_model = std::ranges::all_of(members, [&](size_t i) { return operators_[i].model == model; });
      model_ = is_one_model ? model : "";
      nodes_.assign(1, {});
      block_by_path_.clear();
      grow(0, members, 0);
      copy_of_node_.assign(nodes_.size(), std::nullopt);
      fold_children(std::nullopt, {0});
    }
    return std::move(tree_);
  }

 private:
  using BySegment = std::map<std::string_view, Indexes>;

  // Joins block_3_expand and block_3_project under block_3, if another block_N has several layers too.
  static BySegment with_heads_joined(const BySegment& segments) {
    std::map<std::string_view, int> layers_of_head;
    std::map<std::string, int> heads_of_pattern;
    for (const auto& [segment, members] : segments) {
      const std::string_view head = indexed_head(segment);
      if (head != segment && ++layers_of_head[head] == 2) ++heads_of_pattern[index_pattern(head)];
    }
    BySegment joined;
    for (const auto& [segment, members] : segments) {
      const std::string_view head = indexed_head(segment);
      const bool joins = head != segment && heads_of_pattern[index_pattern(head)] >= 2;
      std::ranges::copy(members, std::back_inserter(joined[joins ? head : segment]));
    }
    return joined;
  }

  void grow(size_t node, const Indexes& members, size_t depth) {
    const size_t length = nodes_[node].path.size();
    BySegment segments;
    for (const size_t i : members) {
      const std::string_view rest = std::string_view(operators_[i].scope).substr(length);
      (rest.empty() || depth == deepest_block ? nodes_[node].operators : segments[first_segment(rest)]).push_back(i);
    }
    for (const auto& [segment, inside] : with_heads_joined(segments)) {
      nodes_[node].children.push_back(nodes_.size());
      nodes_.push_back(
          {std::string_view(operators_[inside[0]].scope).substr(0, length + segment.size()), segment, node});
      grow(nodes_.size() - 1, inside, depth + 1);
    }
    nodes_[node].size = members.size();
    describe(nodes_[node]);
  }

  // If anything in a node multiplies, the parts that do not are ignored: most blocks have a norm and a dropout.
  void describe(PathNode& node) const {
    node.multiplies = std::ranges::any_of(node.operators, [&](size_t i) { return operators_[i].multiplies; }) ||
                      std::ranges::any_of(node.children, [&](size_t child) { return nodes_[child].multiplies; });
    const auto add_trait = [&](uint64_t trait) {
      node.traits.insert(trait);
      if (node.traits.size() > most_traits) node.traits.erase(node.traits.begin());
    };
    std::set<uint64_t> layers;
    uint64_t work = 0;
    for (const size_t i : node.operators) {
      if (operators_[i].multiplies != node.multiplies) continue;
      add_trait(static_cast<uint64_t>(operators_[i].kind));
      layers.insert(operators_[i].identity);
      work += operators_[i].work;
    }
    if (node.children.empty() && (layers.size() < 2 || !node.multiplies)) node.layer_work = work;
    for (const size_t index : node.children) {
      const PathNode& child = nodes_[index];
      if (child.multiplies != node.multiplies) continue;
      if (!is_bare_index(child.segment)) {
        add_trait(hash_of_text(without_index(child.segment)));
        continue;
      }
      for (const uint64_t trait : child.traits) add_trait(mixed_hash(trait, 1));
    }
  }

  // The first and the last copy are the likeliest to be special.
  const PathNode& typical(const SameNamed* named) const { return nodes_[named->nodes[named->nodes.size() / 2]]; }

  // Some tools number a class's objects across the whole model, so each copy of a block has its own names for the
  // same children.
  bool are_numbered_across_copies(std::span<const SameNamed* const> siblings) const {
    const auto parent_of = [&](const SameNamed* named) { return nodes_[named->nodes[0]].parent; };
    return std::ranges::all_of(siblings, [](const SameNamed* named) { return named->nodes.size() == 1; }) &&
           std::ranges::any_of(siblings,
                               [&](const SameNamed* named) { return parent_of(named) != parent_of(siblings[0]); });
  }

  // Those that share at least half of their traits with the one that is most like the others.
  std::vector<const SameNamed*> alike_blocks(std::vector<const SameNamed*> siblings) const {
    std::erase_if(siblings, [&](const SameNamed* named) { return typical(named).layer_work.has_value(); });
    if (siblings.empty()) return {};
    std::map<uint64_t, size_t> uses;
    for (const SameNamed* named : siblings) {
      for (const uint64_t trait : typical(named).traits) ++uses[trait];
    }
    const PathNode& usual = typical(std::ranges::max(siblings, {}, [&](const SameNamed* named) {
      size_t shared = 0;
      for (const uint64_t trait : typical(named).traits) shared += uses[trait] - 1;
      return std::tuple(shared > 0 && typical(named).multiplies, shared, typical(named).size);
    }));
    std::erase_if(siblings, [&](const SameNamed* named) {
      const auto& traits = typical(named).traits;
      const size_t shared = std::ranges::count_if(traits, [&](uint64_t trait) { return usual.traits.contains(trait); });
      return 2 * shared < std::min(traits.size(), usual.traits.size());
    });
    return siblings;
  }

  // Single layers are repeats only if most of them do the very same work. Two are enough only if they make up a list,
  // because a pair such as norm1 and norm2 has two different jobs.
  std::vector<const SameNamed*> alike_layers(std::span<const SameNamed* const> siblings) const {
    std::map<uint64_t, std::vector<const SameNamed*>> by_work;
    for (const SameNamed* named : siblings) {
      if (const auto& work = typical(named).layer_work) by_work[*work].push_back(named);
    }
    for (const auto& [work, same] : by_work) {
      const bool is_whole_list = same.size() == siblings.size() && is_bare_index(same[0]->segment);
      if (is_whole_list || (same.size() >= 3 && 2 * same.size() > siblings.size())) return same;
    }
    return {};
  }

  std::vector<const SameNamed*> repeats_among(const std::vector<const SameNamed*>& siblings) const {
    if (siblings.size() < 2) return {};
    if (are_numbered_across_copies(siblings)) return siblings;
    // A pair such as attn1 and attn2 has two different jobs. Repeats are counted from 0, or are more than two.
    const std::string_view first = siblings[0]->segment;
    if (siblings.size() == 2 && first.ends_with('1') && is_lowercase_at(first, first.size() - 2)) return {};
    const std::vector<const SameNamed*> blocks = alike_blocks(siblings);
    return blocks.size() >= 2 ? blocks : alike_layers(siblings);
  }

  // The children of all `parents`, by their segments after folding.
  std::map<std::string, Indexes> folded_children(const Indexes& parents) const {
    std::map<std::string_view, SameNamed> by_segment;
    for (const size_t parent : parents) {
      for (const size_t child : nodes_[parent].children) {
        const std::string_view segment = nodes_[child].segment;
        by_segment.try_emplace(segment, SameNamed{segment}).first->second.nodes.push_back(child);
      }
    }
    std::map<std::string, std::vector<const SameNamed*>> by_pattern;
    for (const auto& [segment, named] : by_segment) {
      // The first of dense, dense_1 and dense_2 has no index.
      const bool is_first =
          by_segment.contains(fmt::format("{}_1", segment)) && !by_segment.contains(fmt::format("{}_0", segment));
      const std::string pattern = is_first ? fmt::format("{}_*", segment) : index_pattern(segment);
      if (!pattern.empty()) by_pattern[pattern].push_back(&named);
    }
    std::map<std::string, Indexes> folded;
    for (const auto& [pattern, siblings] : by_pattern) {
      for (const SameNamed* named : repeats_among(siblings)) {
        std::ranges::copy(named->nodes, std::back_inserter(folded[pattern]));
        by_segment.erase(std::string_view(named->segment));
      }
    }
    for (const auto& [segment, named] : by_segment)
      std::ranges::copy(named.nodes, std::back_inserter(folded[std::string(segment)]));
    return folded;
  }

  void fold_children(std::optional<size_t> parent, const Indexes& copies) {
    const std::string parent_path = parent ? tree_.blocks[*parent].path : "";
    for (const auto& [segment, nodes] : folded_children(copies)) {
      const auto [place, is_new] = block_by_path_.try_emplace(parent_path + segment, tree_.blocks.size());
      const size_t block = place->second;
      if (is_new) tree_.blocks.push_back({place->first, parent_path, std::string(model_), 0, parent});
      tree_.blocks[block].repeats += std::ssize(nodes);
      for (const size_t index : nodes) {
        const PathNode& node = nodes_[index];
        copy_of_node_[index] = tree_.copies.size();
        for (const size_t i : node.operators) tree_.copy_of[i] = tree_.copies.size();
        tree_.copies.push_back({std::string(node.path), copy_of_node_[*node.parent], block});
      }
      fold_children(block, nodes);
    }
  }

  std::span<const OperatorPlace> operators_;
  FoldedTree tree_;

  // The rest belongs to the tree that is being folded. Its first node is the root, which is no block.
  std::string_view model_;
  std::vector<PathNode> nodes_;
  std::vector<std::optional<size_t>> copy_of_node_;
  std::map<std::string, size_t> block_by_path_;
};

}  // namespace

OperatorPlace operator_place(const Row& row) {
  if (row.level != Level::op || row.scope.empty()) return {};
  uint64_t work = mixed_hash(hash_of_text(row.type), static_cast<uint64_t>(row.macs.value_or(0)));
  if (!row.inputs.empty()) {
    for (const int64_t size : row.inputs[0].tensor.dims) work = mixed_hash(work, static_cast<uint64_t>(size));
  }
  // One module may multiply through different operators for different shapes, and `--by shape` adds a suffix to names.
  const uint64_t identity = row.is_in_module() ? static_cast<uint64_t>(row.kind)
                                               : hash_of_text(std::string_view(row.name).substr(0, row.name.find(' ')));
  std::string model(without_phase(row.model, row.phase));  // The phases share one tree.
  return {row.scope, std::move(model), row.kind, row.macs ? *row.macs > 0 : has_macs(row.kind), identity, work};
}

FoldedTree fold_paths(std::span<const OperatorPlace> operators) { return PathFolder(operators).fold(); }

FoldedTree fold_paths(std::span<const Row> rows) {
  std::vector<OperatorPlace> operators;
  std::ranges::transform(rows, std::back_inserter(operators), operator_place);
  return fold_paths(operators);
}

void fold_repeats(std::vector<Row>& rows) {
  const FoldedTree tree = fold_paths(rows);
  for (size_t i = 0; i < rows.size(); ++i)
    rows[i].block = tree.copy_of[i] ? tree.blocks[tree.copies[*tree.copy_of[i]].block].path : "";
}

}  // namespace opscope
