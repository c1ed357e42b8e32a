#include "outside/accuracy/branches.h"

#include <algorithm>
#include <numeric>

namespace opscope {

BranchMatcher::BranchMatcher(const TimedModel& a, const TimedModel& b, std::span<const Counterparts> groups,
                             std::span<const TensorPair> pairs) {
  constexpr double sure_correlation = 0.9;
  for (const TensorPair& pair : pairs) {
    if (!pair.is_main || pair.error == 0 || pair.correlation > sure_correlation) continue;
    const std::array products = {a.only_product(groups[pair.layer].a), b.only_product(groups[pair.layer].b)};
    if (products[0] == none || products[1] == none) continue;
    // If the names agree, apart from a quantizer's ending, then exchanged values are the very fault to report.
    const std::string& name = a.layers[products[0]].name;
    const std::string& other = b.layers[products[1]].name;
    if (a.runtime == b.runtime && (name == other || other.starts_with(name + "_") || name.starts_with(other + "_")))
      continue;
    suspects_.push_back({pair, products, a.layers[products[0]].macs});
  }
}

std::vector<std::pair<size_t, size_t>> BranchMatcher::crossings() const {
  constexpr size_t farthest = 3;
  std::vector<std::pair<size_t, size_t>> all;
  for (size_t i = 0; i < suspects_.size(); ++i) {
    for (size_t j = i - std::min(i, farthest); j < std::min(i + farthest + 1, suspects_.size()); ++j) {
      const Dims& ours = suspects_[i].pair.tensors[0].tensor.dims;
      if (i != j && suspects_[i].macs == suspects_[j].macs &&
          may_be_same_tensor(ours, suspects_[j].pair.tensors[1].tensor.dims))
        all.emplace_back(i, j);
    }
  }
  return all;
}

std::vector<TensorPair> BranchMatcher::crossed_pairs() const {
  std::vector<TensorPair> pairs;
  for (const auto& [i, j] : crossings())
    pairs.push_back({.tensors = {suspects_[i].pair.tensors[0], suspects_[j].pair.tensors[1]}});
  return pairs;
}

std::map<int, int> BranchMatcher::better_partners(std::span<const TensorPair> crossed) const {
  const std::vector<std::pair<size_t, size_t>> all = crossings();
  std::vector<size_t> best_first(all.size());
  std::iota(best_first.begin(), best_first.end(), 0);
  std::ranges::stable_sort(best_first, std::greater(), [&](size_t place) { return crossed[place].correlation; });

  // For each suspect's product in A, the suspect whose product in B it has.
  std::vector<size_t> partner(suspects_.size());
  std::iota(partner.begin(), partner.end(), 0);
  std::vector<bool> is_settled(suspects_.size());
  for (const size_t place : best_first) {
    const auto [i, j] = all[place];
    const auto holder = static_cast<size_t>(std::ranges::find(partner, j) - partner.begin());
    const double before = std::max(suspects_[i].pair.correlation, suspects_[j].pair.correlation);
    if (is_settled[i] || is_settled[holder] || 1 - crossed[place].correlation > (1 - before) / 2) continue;
    std::swap(partner[i], partner[holder]);
    is_settled[i] = true;
  }
  std::map<int, int> partners;
  for (size_t i = 0; i < partner.size(); ++i) {
    if (partner[i] != i) partners[suspects_[i].products[0]] = suspects_[partner[i]].products[1];
  }
  return partners;
}

}  // namespace opscope
