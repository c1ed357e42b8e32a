// Loops that do nothing but multiply and add, or nothing but move memory, as fast as a core can.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/tensor.h"

namespace opscope {

struct ComputeKernel {
  ElementType type;
  std::string instructions;
  int64_t (*run)(int64_t rounds);  // returns the MACs done
};

// On the widest vectors that this processor has.
ComputeKernel fp32_kernel();

// Each way that this processor has to multiply FP16 and int8, for which Highway has no operation.
std::vector<ComputeKernel> narrow_kernels();

// These return the bytes moved. `data` is aligned to 64 bytes and `floats` is a multiple of 256.
using MemoryKernel = int64_t (*)(float* data, size_t floats);
int64_t read_memory(float* data, size_t floats);
int64_t update_memory(float* data, size_t floats);  // one read for each write
int64_t add_memory(float* data, size_t floats);     // two

}  // namespace opscope
