// Decides which tensor of A and which of B are a layer's output. Exporters move small steps such as a scaling from one
// layer to the next, so the last tensors of two aligned layers need not mean the same.
#pragma once

#include <cmath>
#include <map>

#include "outside/accuracy/error_sums.h"

namespace opscope {

struct TensorPair {
  uint32_t layer = 0;
  std::array<ObservedTensor, 2> tensors;
  bool is_main = true;  // If not, it is a further output of the layer, such as the sum inside a fused normalization.
  // These two are measured on the worst example.
  double error = INFINITY;
  double correlation = 0;
};

// A layer cannot add far more error than its output has. If it seems to, it was given a wrong tensor.
bool is_far_larger(double error, double other);

// Every pair of one layer's candidates that could be the same tensor, in their order.
std::vector<TensorPair> possible_pairs(uint32_t layer, std::span<const ObservedTensor> a,
                                       std::span<const ObservedTensor> b);

class TensorPairing {
 public:
  // `possible` has the results of possible_pairs(), as measured. `reference` is the more precise side.
  TensorPairing(std::vector<TensorPair> possible, size_t reference);

  // In the order in which the reference computes them.
  std::vector<TensorPair> pairs() const;

  // `added_errors` has one figure for each of pairs(), from the worst example. Giving the reference the other side's
  // tensors should bring its later layers closer to that side's. If one gets much further away instead, an earlier pair
  // is not the same tensor. Replaces or drops such pairs, and returns whether there were any.
  bool reject_misleading(std::span<const double> added_errors);

  // Replaces or drops the pairs whose error leaves no trace in any later one, as a bias on an attention's keys does.
  void reject_harmless();

 private:
  void reject(const TensorPair& pair);
  void add_further_outputs(const TensorPair& main, std::vector<TensorPair>& pairs) const;

  std::map<uint32_t, std::vector<TensorPair>> possible_;  // by layer; the first is the chosen one
  size_t reference_;
};

}  // namespace opscope
