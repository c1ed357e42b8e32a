// Corrects the alignment of parallel branches that look alike, such as an attention's queries and keys, by their
// values.
#pragma once

#include "outside/accuracy/pairing.h"
#include "outside/diff/alignment.h"

namespace opscope {

class BranchMatcher {
 public:
  // `pairs` are the measured pairs of `groups`. The suspects are the products whose two sides do not resemble each
  // other.
  BranchMatcher(const TimedModel& a, const TimedModel& b, std::span<const Counterparts> groups,
                std::span<const TensorPair> pairs);

  // Each suspect's tensor in A, with those in B of the suspects near it.
  std::vector<TensorPair> crossed_pairs() const;

  // Takes crossed_pairs() with their correlations, and returns the partners for align_outputs().
  std::map<int, int> better_partners(std::span<const TensorPair> crossed) const;

 private:
  struct Suspect {
    TensorPair pair;
    std::array<int, 2> products;
    std::optional<double> macs;
  };

  std::vector<std::pair<size_t, size_t>> crossings() const;

  std::vector<Suspect> suspects_;
};

}  // namespace opscope
