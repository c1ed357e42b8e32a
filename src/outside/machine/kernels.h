// The loops that measure the peaks. Each only multiplies and adds, or only moves memory, as fast as a core can.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/base/tensor.h"

namespace opscope {

struct ComputeKernel {
  ElementType type;
  std::string instructions;                    // The name of the instruction set, such as "AVX2".
  std::function<int64_t(int64_t rounds)> run;  // Returns the number of MACs that it did.
};

// The kernel that multiplies FP32 values, with the widest vectors that this processor has.
ComputeKernel fp32_kernel();

// One kernel for each way in which this processor can multiply FP16 or int8 values. On AArch64 there is also NEON's
// FP32 kernel, because SVE is not always the faster.
std::vector<ComputeKernel> assembly_kernels();

// Returns the number of bytes read and written. `data` must be aligned to 64 bytes, and `floats` a multiple of 256.
using MemoryKernel = int64_t (*)(float* data, size_t floats);
int64_t read_memory(float* data, size_t floats);    // Only reads.
int64_t update_memory(float* data, size_t floats);  // One read for each write.
int64_t add_memory(float* data, size_t floats);     // Two reads for each write.

}  // namespace opscope
