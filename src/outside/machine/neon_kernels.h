// The peak loops of AArch64, in NEON's instructions. Other processors have no definitions of these functions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/base/tensor.h"

namespace opscope {

// The sixteen accumulator registers after a loop. Every factor is 1, so their lanes add up to the MACs that were done.
// The lanes are of the loop's type, or int32 for an int8 loop.
using NeonSums = std::array<std::byte, 16 * 16>;

struct NeonLoop {
  ElementType type;
  const char* instructions;
  int64_t macs_per_round;
  void (*run)(int64_t rounds, NeonSums& sums);  // `rounds` must be at least 1.
};

// The loops whose instructions every core of this processor has.
std::vector<NeonLoop> neon_loops();

// A MemoryKernel that only loads.
int64_t read_with_neon(const float* data, size_t floats);

}  // namespace opscope
