// Finds which layers of two models correspond. It compares their structure, and uses names only to break ties.
#pragma once

#include <map>

#include "outside/diff/timed_model.h"

namespace opscope {

// A group of layers that do the same job in models A and B. One of the two lists may be empty.
struct Counterparts {
  std::vector<int> a;
  std::vector<int> b;

  void fields(auto& field) { field(1, a), field(2, b); }
};

// Every layer is in exactly one group. Layers that one operator computes are in the same group.
std::vector<Counterparts> align(const TimedModel& a, const TimedModel& b);

// The same, but it also joins what is needed for both sides of a group to end in the same tensor: a small step that
// only one side has, and a bias that only one side adds inside the product.
//
// `partners` corrects the pairing of parallel branches, which structure cannot always tell apart. It has B's product
// for some of A's, and may only exchange the partners of products that would have one anyway.
std::vector<Counterparts> align_outputs(const TimedModel& a, const TimedModel& b,
                                        const std::map<int, int>& partners = {});

}  // namespace opscope
