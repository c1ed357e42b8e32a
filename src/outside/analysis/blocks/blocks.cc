#include "outside/analysis/blocks/blocks.h"

#include <map>

#include "outside/analysis/blocks/odd_repeats.h"
#include "outside/analysis/blocks/tree.h"
#include "outside/analysis/total_macs.h"

namespace opscope {

size_t phase_index(std::string_view phase) {
  return std::find(phase_order.begin(), phase_order.end() - 1, phase) - phase_order.begin();
}

int64_t BlockSums::ranked_ns() const {
  int64_t sum = 0;
  for (const int64_t ns : phase_ns) sum = opscope::add(sum, ns);
  return sum;
}

void BlockSums::add(const BlockSums& more) {
  merge_rules::sum(total_ns, more.total_ns);
  merge_rules::sum_of_known(device_ns, more.device_ns);
  merge_rules::sum(macs, more.macs);
  merge_rules::known_by_member(allocated, more.allocated);
  for (size_t i = 0; i < phase_ns.size(); ++i) merge_rules::sum(phase_ns[i], more.phase_ns[i]);
}

bool works_on_device(const Breakdown& breakdown) {
  constexpr double least_share = 0.01;  // Below this, a device only does an odd job for a model that runs on the host.
  double host_ns = 0;
  double device_ns = 0;
  bool has_kernels = false;
  for (const Row& row : breakdown.rows) {
    has_kernels |= row.level == Level::kernel && row.device_ns > 0;
    if (row.level != Level::op) continue;
    host_ns += static_cast<double>(row.self_ns);
    device_ns += static_cast<double>(row.device_ns.value_or(0));
  }
  return has_kernels && device_ns > least_share * host_ns;
}

BlockSums sums_of(const Row& row, bool on_device) {
  BlockSums sums{row.self_ns, row.device_ns, row.macs.value_or(0)};
  sums.allocated = row.allocated;
  if (lacks_macs(row) || row.kind == Kind::compiled) sums.macs.reset();
  sums.phase_ns[phase_index(row.phase)] = std::max<int64_t>(on_device ? row.device_ns.value_or(0) : row.self_ns, 0);
  return sums;
}

std::vector<Block> blocks_of(const Breakdown& breakdown) {
  const FoldedTree tree = fold_paths(breakdown.rows);
  const bool on_device = works_on_device(breakdown);
  std::vector<Block> blocks;
  for (const BlockPlace& place : tree.blocks) blocks.push_back({place});
  for (size_t i = 0; i < breakdown.rows.size(); ++i) {
    if (tree.copy_of[i]) blocks[tree.copies[*tree.copy_of[i]].block].own.add(sums_of(breakdown.rows[i], on_device));
  }
  std::vector<std::optional<OddRepeat>> outliers = odd_repeats(tree, breakdown.rows, on_device);
  for (size_t i = blocks.size(); i-- > 0;) {
    Block& block = blocks[i];
    block.add(block.own);
    block.outlier = std::move(outliers[i]);
    if (block.parent_index) blocks[*block.parent_index].add(block);
  }
  return in_tree_order(std::move(blocks), [](const Block& block) { return block.ranked_ns(); });
}

bool has_structure(std::span<const Block> blocks, const Breakdown& breakdown) {
  const bool on_device = works_on_device(breakdown);
  double all_ns = 0;
  for (const Row& row : breakdown.rows)
    all_ns += row.level == Level::op ? static_cast<double>(sums_of(row, on_device).ranked_ns()) : 0;
  const TreeShape shape(blocks);
  std::map<std::string_view, int> tops_of_model;
  for (const size_t top : shape.children_of(std::nullopt)) ++tops_of_model[blocks[top].model];
  std::vector<int> forks_above(blocks.size());
  double structured_ns = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const std::optional<size_t> parent = blocks[i].parent_index;
    const bool has_siblings = parent ? shape.children_of(parent).size() > 1 : tops_of_model[blocks[i].model] > 1;
    forks_above[i] = (parent ? forks_above[*parent] : 0) + (has_siblings ? 1 : 0);
    if (blocks[i].repeats > 1 || forks_above[i] > 1) structured_ns += static_cast<double>(blocks[i].own.ranked_ns());
  }
  return structured_ns > all_ns / 10;
}

}  // namespace opscope
