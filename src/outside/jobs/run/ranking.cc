#include "outside/jobs/run/ranking.h"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

namespace opscope {
namespace {

Ratio inverse_of(const Ratio& ratio) {
  const auto invert = [](std::optional<double> end) { return end ? std::optional(1 / *end) : std::nullopt; };
  return {1 / ratio.estimate, invert(ratio.high), invert(ratio.low)};
}

Ratio ratio_of(const Comparisons& comparisons, size_t one, size_t over) {
  if (one == over) return {1, 1, 1};
  return one > over ? comparisons.at({over, one}).ratio : inverse_of(comparisons.at({one, over}).ratio);
}

bool is_surely_faster(const Comparisons& comparisons, size_t one, size_t other) {
  if (one == other) return false;
  return one < other ? comparisons.at({one, other}).verdict == Verdict::slower
                     : comparisons.at({other, one}).verdict == Verdict::faster;
}

const ComparedSide& side_of(const Comparisons& comparisons, size_t runtime) {
  return runtime == 0 ? comparisons.at({0, 1}).a : comparisons.at({0, runtime}).b;
}

template <class T>
void reorder(std::vector<T>& items, std::span<const size_t> order) {
  std::vector<T> ordered;
  for (const size_t index : order) ordered.push_back(std::move(items[index]));
  items = std::move(ordered);
}

}  // namespace

void put_fastest_first(Ranking& ranking, const Comparisons& comparisons) {
  std::vector<size_t> order(ranking.standings.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> slowness(order.size());
  std::vector<const Difference*> with_reference;
  for (const size_t one : order) {
    Standing& standing = ranking.standings[one];
    standing.rank =
        1 + std::ranges::count_if(order, [&](size_t other) { return is_surely_faster(comparisons, other, one); });
    for (const size_t other : order) slowness[one] += std::log(ratio_of(comparisons, one, other).estimate);
    ranking.sweep[one].profile.latency = side_of(comparisons, one).latency;
    if (one == 0) continue;
    const Difference& found = *with_reference.emplace_back(&comparisons.at({0, one}));
    standing.outputs = found.outputs;
    ranking.inputs_are_made_up = ranking.inputs_are_made_up || found.inputs_are_made_up;
  }
  std::ranges::stable_sort(order, {},
                           [&](size_t one) { return std::pair(ranking.standings[one].rank, slowness[one]); });
  for (const size_t one : order) ranking.standings[one].ratio = ratio_of(comparisons, one, order[0]);
  ranking.blocks = block_times(with_reference);
  for (BlockTimes& block : ranking.blocks) reorder(block.times_ns, order);
  std::vector<bool> may_win = shows_its_layers(with_reference);
  reorder(may_win, order);
  choose_winners(ranking.blocks, static_cast<double>(side_of(comparisons, order[0]).latency->mean_ns), may_win);
  reorder(ranking.standings, order);
  reorder(ranking.sweep, order);
}

const OutputDifference* Standing::worst_output() const {
  const auto worst = std::ranges::max_element(outputs, {}, [](const OutputDifference& output) {
    return std::pair(output.relative_error.value_or(INFINITY), output.is_readable);
  });
  return worst == outputs.end() ? nullptr : &*worst;
}

std::vector<std::string> Ranking::fastest() const {
  std::vector<std::string> names;
  for (const Standing& standing : standings) {
    if (standing.rank == 1) names.push_back(standing.runtime);
  }
  return names;
}

std::string Ranking::conclusion() const {
  const std::vector<std::string> first = fastest();
  if (standings.size() == 1) return fmt::format("No ranking: only {} ran the model", standings[0].runtime);
  if (first.empty()) return "No ranking: the runtimes were not compared";
  if (first.size() > 1 && !standings[1].ratio->low)
    return fmt::format("No verdict: too few pairs were timed to tell {} apart", fmt::join(first, " and "));
  if (first.size() > 1) return fmt::format("Tie: {} cannot be told apart", fmt::join(first, " and "));
  return fmt::format("Fastest: {}, {:.2f} times as fast as {}", first[0], standings[1].ratio->estimate,
                     standings[1].runtime);
}

Warnings Ranking::warnings_with_precision() const {
  Warnings all;
  for (const Standing& standing : standings) {
    if (standing.lowered_precision) all.push_back(*standing.lowered_precision);
  }
  append(all, warnings);
  return all;
}

}  // namespace opscope
