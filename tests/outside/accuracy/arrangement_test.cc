// Finding which values of two tensors correspond.

#include "outside/accuracy/arrangement.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <random>

#include "outside/accuracy/error_sums.h"
#include "support/testing.h"

namespace opscope {
namespace {

ShownTensor random_tensor(const Dims& dims) {
  ShownTensor shown{{.tensor = {ElementType::fp32, dims}}, std::vector<float>(*product(dims))};
  std::mt19937 random(1);
  for (float& value : shown.values) value = std::uniform_real_distribution<float>(0, 1)(random);
  return shown;
}

double error_between(const ShownTensor& a, const ShownTensor& b) {
  ErrorSums sums;
  sums.add(a, b, find_arrangement(a, b).value());
  return sums.relative_error();
}

RC_GTEST_PROP(Arrangement, UndoesAnyOrderOfAxesEvenIfTheScaleIsWrong, ()) {
  const Dims dims = *rc::gen::container<Dims>(4, rc::gen::element<int64_t>(3, 4, 4, 6));
  std::array<size_t, 4> order = {0, 1, 2, 3};
  for (int steps = *rc::gen::inRange(0, 24); steps > 0; --steps) std::ranges::next_permutation(order);
  const ShownTensor a = random_tensor(dims);
  ShownTensor b = random_tensor({dims[order[0]], dims[order[1]], dims[order[2]], dims[order[3]]});
  for (int64_t flat = 0; flat < std::ssize(a.values); ++flat) {
    const std::array at = {flat / dims[3] / dims[2] / dims[1], flat / dims[3] / dims[2] % dims[1],
                           flat / dims[3] % dims[2], flat % dims[3]};
    int64_t place = 0;
    for (const size_t axis : order) place = place * dims[axis] + at[axis];
    b.values[place] = 3 * a.values[flat];
  }
  RC_ASSERT(std::abs(error_between(a, b) - 2) < 1e-6);
}

RC_GTEST_PROP(Arrangement, FindsChannelsLastInPaddedBlocks, ()) {
  const int64_t block = *rc::gen::element<int64_t>(8, 16);
  const int64_t channels = *rc::gen::inRange<int64_t>(2, 40);
  const int64_t padded = (channels + block - 1) / block * block;
  constexpr int64_t images = 2, side = 5, area = side * side;
  const ShownTensor last = random_tensor({images, side, side, channels});
  ShownTensor blocked = random_tensor({images, padded, side, side});
  for (int64_t flat = 0; flat < std::ssize(last.values); ++flat) {
    const int64_t image = flat / channels / area, point = flat / channels % area, channel = flat % channels;
    blocked.values[((image * padded / block + channel / block) * area + point) * block + channel % block] =
        last.values[flat];
  }
  RC_ASSERT(error_between(blocked, last) == 0);
  RC_ASSERT(error_between(last, blocked) == 0);
}

TEST(Arrangement, RefusesTensorsOfOtherSizes) {
  EXPECT_FALSE(may_be_same_tensor({1, 16, 4, 4}, {1, 32, 4, 4}));
  EXPECT_FALSE(find_arrangement(random_tensor({2, 8}), random_tensor({3, 8})));
}

}  // namespace
}  // namespace opscope
