// Finds which layers of two models correspond. It compares their structure, and uses names only to break ties.
#pragma once

#include "outside/diff/timed_model.h"

namespace opscope {

// A group of layers that do the same job in models A and B. One of the two lists may be empty.
struct Counterparts {
  std::vector<int> a;
  std::vector<int> b;
};

enum class Grouping : uint8_t {
  for_time,
  // Also joins what is needed for both sides' groups to end in the same tensor: a small step that only one side has,
  // and a bias that only one side adds inside the product.
  for_outputs,
};

// Every layer is in exactly one group. Layers that one operator computes are in the same group.
std::vector<Counterparts> align(const TimedModel& a, const TimedModel& b, Grouping grouping = Grouping::for_time);

}  // namespace opscope
