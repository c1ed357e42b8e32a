// The least time that an operator could take on a machine.
#pragma once

#include <optional>

#include "common/tracefile/records.h"

namespace opscope {

// The times that its arithmetic and its memory traffic would each take alone, at the peaks.
struct Bound {
  double compute_ns = 0;
  double memory_ns = 0;

  double ns() const { return std::max(compute_ns, memory_ns); }
};

// Empty when the cost, or the peak for its precision, is unknown.
std::optional<Bound> bound_of(const CallCost& cost, ElementType precision, const Peaks& peaks, int threads);

}  // namespace opscope
