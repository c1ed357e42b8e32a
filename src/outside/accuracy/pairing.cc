#include "outside/accuracy/pairing.h"

#include <algorithm>

namespace opscope {
namespace {

// One error is far larger than another if it is at least this many times as large.
constexpr double far_factor = 3;
// A smaller error is the rounding of float32, and shows nothing.
constexpr double least_telling_error = 1e-4;

constexpr double alike_correlation = 0.8;
constexpr double unlike_correlation = 0.4;

bool is_far_larger(double error, double other) { return error > far_factor * other + least_telling_error; }

bool is_same_pair(const TensorPair& x, const TensorPair& y) {
  return x.tensors[0].id == y.tensors[0].id && x.tensors[1].id == y.tensors[1].id;
}

bool is_other_output_of_call(const TensorId& x, const TensorId& y) {
  return x.site == y.site && x.call == y.call && x.output != y.output;
}

}  // namespace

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
      return pair.correlation < unlike_correlation && std::isfinite(pair.first_error);
    });
  }
}

void TensorPairing::add_further_outputs(const TensorPair& main, std::vector<TensorPair>& pairs) const {
  constexpr double largest_error = 1;
  std::vector<TensorPair> others = possible_.at(main.layer);
  std::ranges::stable_sort(others, {}, &TensorPair::first_error);
  std::vector<TensorPair> taken = {main};
  for (TensorPair& other : others) {
    const auto shares_tensor = [&](const TensorPair& pair) {
      return pair.tensors[0].id == other.tensors[0].id || pair.tensors[1].id == other.tensors[1].id;
    };
    const bool is_output = is_other_output_of_call(other.tensors[0].id, main.tensors[0].id) ||
                           is_other_output_of_call(other.tensors[1].id, main.tensors[1].id);
    if (!is_output || other.first_error >= largest_error || std::ranges::any_of(taken, shares_tensor)) continue;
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
    return is_same_pair(other, pair) || (pair.is_main && other.first_error * far_factor > pair.first_error);
  });
}

bool TensorPairing::has_suspects(std::span<const TensorPair> pairs) {
  double largest = 0;
  for (const TensorPair& pair : pairs) {
    if (is_far_larger(largest, pair.first_error)) return true;
    if (std::isfinite(pair.first_error)) largest = std::max(largest, pair.first_error);
  }
  return false;
}

bool TensorPairing::reject_misleading(std::span<const double> added_errors) {
  const std::vector<TensorPair> all = pairs();
  std::vector<bool> is_rejected(all.size());
  for (size_t later = 0; later < all.size(); ++later) {
    if (!is_far_larger(added_errors[later], all[later].first_error)) continue;
    for (size_t earlier = later; earlier-- > 0;) {
      const bool is_suspect = all[earlier].tensors[reference_].is_real() && std::isfinite(all[earlier].first_error) &&
                              is_far_larger(all[earlier].first_error, all[later].first_error) &&
                              added_errors[earlier] * far_factor > all[earlier].first_error;
      if (!is_suspect) continue;
      if (!is_rejected[earlier]) reject(all[earlier]);
      is_rejected[earlier] = true;
      break;
    }
  }
  return std::ranges::count(is_rejected, true) > 0;
}

void TensorPairing::reject_far_above(double output_error) {
  constexpr double most_damping = 1000;
  const double limit = std::max(most_damping * output_error, 10 * least_telling_error);
  for (auto& [layer, possible] : possible_) {
    std::erase_if(possible,
                  [&](const TensorPair& pair) { return pair.first_error > limit && std::isfinite(pair.first_error); });
  }
}

}  // namespace opscope
