#include "outside/machine/kernels.h"

#include <gtest/gtest.h>

#include <bit>
#include <numeric>

#include "outside/machine/neon_kernels.h"

namespace opscope {
namespace {

TEST(PeakKernels, EveryKernelRunsOnThisProcessor) {
  std::vector<ComputeKernel> kernels = assembly_kernels();
  kernels.push_back(fp32_kernel());
  for (const ComputeKernel& kernel : kernels) {
    EXPECT_GT(kernel.run(1), 0) << kernel.instructions;
    EXPECT_EQ(kernel.run(10), 10 * kernel.run(1)) << kernel.instructions;
  }
}

TEST(PeakKernels, MemoryKernelsCountTheBytesThatTheyMove) {
  alignas(64) std::array<float, 512> data{};
  EXPECT_EQ(read_memory(data.data(), data.size()), 2048);
  EXPECT_EQ(update_memory(data.data(), data.size()), 4096);
  EXPECT_EQ(add_memory(data.data(), data.size()), 3072);
}

#if defined(__aarch64__)
template <class Lane>
double sum_of_lanes(const NeonSums& sums) {
  const auto lanes = std::bit_cast<std::array<Lane, sizeof(NeonSums) / sizeof(Lane)>>(sums);
  return std::accumulate(lanes.begin(), lanes.end(), 0.0);
}

TEST(PeakKernels, NeonLoopsDoTheMacsThatTheyClaim) {
  constexpr int64_t rounds = 37;
  for (const NeonLoop& loop : neon_loops()) {
    NeonSums sums{};
    loop.run(rounds, sums);
    const double done = loop.type == ElementType::fp32   ? sum_of_lanes<float>(sums)
                        : loop.type == ElementType::fp16 ? sum_of_lanes<__fp16>(sums)
                                                         : sum_of_lanes<int32_t>(sums);
    EXPECT_EQ(done, rounds * loop.macs_per_round) << loop.instructions;
  }
}
#endif

}  // namespace
}  // namespace opscope
