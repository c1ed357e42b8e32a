#include "outside/accuracy/pairing.h"

#include <algorithm>
#include <set>

#include "outside/diff/layer_error.h"

namespace opscope {
namespace {

// One error is far larger than another if it is at least this many times as large.
constexpr double far_factor = 3;

constexpr double alike_correlation = 0.8;
constexpr double unlike_correlation = 0.4;

bool is_same_pair(const TensorPair& x, const TensorPair& y) {
  return x.tensors[0].id == y.tensors[0].id && x.tensors[1].id == y.tensors[1].id;
}

bool is_other_output_of_call(const TensorId& x, const TensorId& y) {
  return x.site == y.site && x.call == y.call && x.output != y.output;
}

// The last of `pairs` was misled. Returns the nearest pair from `first` on whose own error stands out against it. If
// there is none, it returns the one among the last few that adds most, or else the misled one itself.
size_t culprit_before(std::span<const TensorPair> pairs, std::span<const double> added_errors, size_t first) {
  constexpr size_t few = 6;
  const size_t misled = pairs.size() - 1;
  size_t culprit = misled;
  double most_added = rounding_error;
  for (size_t earlier = misled; earlier-- > first;) {
    const double error = pairs[earlier].error;
    const double added = added_errors[earlier];
    if (!pairs[earlier].tensors[0].is_real() || !std::isfinite(error) || is_far_larger(added, error)) continue;
    if (is_far_larger(error, pairs[misled].error) && !is_far_larger(error, added)) return earlier;
    if (misled - earlier <= few && added > most_added) std::tie(culprit, most_added) = std::pair(earlier, added);
  }
  return culprit;
}

}  // namespace

bool is_far_larger(double error, double other) { return error > far_factor * other + rounding_error; }

std::vector<TensorPair> possible_pairs(uint32_t layer, std::span<const ObservedTensor> a,
                                       std::span<const ObservedTensor> b) {
  std::vector<TensorPair> pairs;
  for (const ObservedTensor& ours : a) {
    for (const ObservedTensor& theirs : b) {
      if (ours.is_real() == theirs.is_real() && may_be_same_tensor(ours.tensor.dims, theirs.tensor.dims))
        pairs.push_back({layer, {ours, theirs}});
    }
  }
  return pairs;
}

TensorPairing::TensorPairing(std::vector<TensorPair> possible, size_t reference) : reference_(reference) {
  for (TensorPair& pair : possible) possible_[pair.layer].push_back(std::move(pair));
  // A damaged tensor still resembles its partner. One that does not, while another pair does, is some other tensor.
  for (auto& [layer, of_layer] : possible_) {
    if (std::ranges::max(of_layer, {}, &TensorPair::correlation).correlation < alike_correlation) continue;
    std::erase_if(of_layer, [](const TensorPair& pair) {
      return pair.correlation < unlike_correlation && std::isfinite(pair.error);
    });
  }
}

void TensorPairing::add_further_outputs(const TensorPair& main, std::vector<TensorPair>& pairs) const {
  constexpr double largest_error = 1;
  std::vector<TensorPair> others = possible_.at(main.layer);
  std::ranges::stable_sort(others, {}, &TensorPair::error);
  std::vector<TensorPair> taken = {main};
  for (TensorPair& other : others) {
    const auto shares_tensor = [&](const TensorPair& pair) {
      return pair.tensors[0].id == other.tensors[0].id || pair.tensors[1].id == other.tensors[1].id;
    };
    const bool is_output = is_other_output_of_call(other.tensors[0].id, main.tensors[0].id) ||
                           is_other_output_of_call(other.tensors[1].id, main.tensors[1].id);
    if (!is_output || other.error >= largest_error || std::ranges::any_of(taken, shares_tensor)) continue;
    other.is_main = false;
    taken.push_back(other);
    pairs.push_back(std::move(other));
  }
}

std::vector<TensorPair> TensorPairing::pairs() const {
  std::vector<TensorPair> pairs;
  for (const auto& [layer, possible] : possible_) {
    if (possible.empty()) continue;
    pairs.push_back(possible[0]);
    add_further_outputs(possible[0], pairs);
  }
  std::ranges::stable_sort(pairs, {}, [&](const TensorPair& pair) { return pair.tensors[reference_].order; });
  return pairs;
}

// Only a pair that is far closer than a rejected main one may take its place.
void TensorPairing::reject(const TensorPair& pair) {
  std::vector<TensorPair>& possible = possible_.at(pair.layer);
  std::erase_if(possible, [&](const TensorPair& other) {
    return is_same_pair(other, pair) || (pair.is_main && other.error * far_factor > pair.error);
  });
}

bool TensorPairing::reject_misleading(std::span<const double> added_errors) {
  const std::vector<TensorPair> all = pairs();
  constexpr double most_error_of_view = 0.2;
  std::set<size_t> culprits;
  // The layers after a misled one are misled too, so only the first of a series shows where the fault is.
  size_t series_start = 0;
  bool is_in_series = false;
  for (size_t later = 0; later < all.size(); ++later) {
    const bool is_misled = is_far_larger(added_errors[later], all[later].error) && all[later].tensors[0].is_real();
    if (is_misled && !is_in_series) {
      culprits.insert(culprit_before(std::span(all).first(later + 1), added_errors, series_start));
      series_start = later;
    }
    is_in_series = is_misled;
    // A view cannot be replaced, so nothing would show that it is another tensor. It cannot add much error either.
    if (!all[later].tensors[reference_].is_writable && !is_misled && added_errors[later] > most_error_of_view &&
        std::isfinite(added_errors[later]))
      culprits.insert(later);
  }
  for (const size_t culprit : culprits) reject(all[culprit]);
  return !culprits.empty();
}

void TensorPairing::reject_harmless() {
  constexpr double most_damping = 1000;
  constexpr int fewest_later_pairs = 3;  // A confident softmax at the end hides a real error too.
  std::vector<TensorPair> last_first = pairs();
  std::ranges::reverse(last_first);
  double largest_later = 0;
  int later_pairs = 0;
  for (const TensorPair& pair : last_first) {
    const double limit = std::max(most_damping * largest_later, 10 * rounding_error);
    if (later_pairs >= fewest_later_pairs && pair.error > limit && std::isfinite(pair.error)) {
      reject(pair);
    } else {
      largest_later = std::max(largest_later, pair.error);
      ++later_pairs;
    }
  }
}

}  // namespace opscope
