#include "outside/jobs/run/block_winners.h"

namespace opscope {
namespace {

// A block's times come from one profiled pair of processes and have no interval, so only a clear lead counts.
constexpr double least_lead_in_block = 0.1;
constexpr double least_lead_in_run = 0.005;

}  // namespace

std::vector<BlockTimes> block_times(std::span<const Difference* const> comparisons) {
  std::vector<BlockTimes> blocks;
  std::map<std::pair<bool, std::string>, size_t> places;  // by whether it is a layer, and by path
  for (size_t i = 0; i < comparisons.size(); ++i) {
    const Difference& found = *comparisons[i];
    if (std::ranges::count(found.warnings, "unrelated-models", &Warning::id) != 0) continue;
    const auto add_times = [&](bool is_layer, BlockTimes block, const auto& change) {
      const auto [place, is_new] = places.try_emplace({is_layer, block.path}, blocks.size());
      if (is_new) blocks.emplace_back(std::move(block)).times_ns.resize(comparisons.size() + 1);
      if (is_new) blocks.back().times_ns[0] = change.a_ns;
      blocks[place->second].times_ns[i + 1] = change.b_ns;
    };
    for (const BlockChange& block : block_changes(found.layers))
      add_times(false, {block.path, block.parent, block.repeats}, block);
    for (const LayerChange& layer : found.layers) {
      if (layer.place.scope.empty()) add_times(true, {layer.name}, layer);
    }
  }
  return blocks;
}

std::vector<bool> shows_its_layers(std::span<const Difference* const> comparisons) {
  std::vector<bool> shows = {true};
  for (const Difference* found : comparisons) {
    const auto is_most_of = [&](const ComparedSide& side, auto time_ns) {
      int64_t shared_ns = 0;
      for (const LayerChange& layer : found->layers) shared_ns += layer.a_ns && layer.b_ns ? *(layer.*time_ns) : 0;
      return 2 * shared_ns > side.latency->median_ns.value_or(side.latency->mean_ns);
    };
    shows[0] = shows[0] && is_most_of(found->a, &LayerChange::a_ns);
    shows.push_back(is_most_of(found->b, &LayerChange::b_ns));
  }
  return shows;
}

void choose_winners(std::vector<BlockTimes>& blocks, double run_ns, const std::vector<bool>& may_win) {
  for (BlockTimes& block : blocks) {
    // A runtime that has none of the layers may do their work in another block.
    if (std::ranges::count(block.times_ns, std::optional<int64_t>()) != 0) continue;
    auto sorted = block.times_ns;
    std::ranges::sort(sorted);
    const int64_t lead_ns = *sorted[1] - *sorted[0];
    const double least_ns = std::max(least_lead_in_block * static_cast<double>(*sorted[1]), least_lead_in_run * run_ns);
    const auto fastest = static_cast<size_t>(std::ranges::find(block.times_ns, sorted[0]) - block.times_ns.begin());
    if (static_cast<double>(lead_ns) <= least_ns || !may_win[fastest]) continue;
    block.winner = fastest;
    block.lead_ns = lead_ns;
  }
}

std::vector<const BlockTimes*> largest_wins(std::span<const BlockTimes> blocks, size_t top) {
  std::map<std::pair<std::string_view, std::optional<size_t>>, int64_t> lead_of_children_ns;  // by parent and winner
  for (const BlockTimes& block : blocks) lead_of_children_ns[{block.parent, block.winner}] += block.lead_ns;
  std::vector<const BlockTimes*> wins;
  for (const BlockTimes& block : blocks) {
    if (block.winner && 2 * lead_of_children_ns[{block.path, block.winner}] < block.lead_ns) wins.push_back(&block);
  }
  std::ranges::stable_sort(wins, {}, [](const BlockTimes* block) { return std::pair(block->winner, -block->lead_ns); });
  std::map<size_t, size_t> listed;
  std::erase_if(wins, [&](const BlockTimes* block) { return ++listed[*block->winner] > top; });
  return wins;
}

}  // namespace opscope
