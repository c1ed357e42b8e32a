// Keeping more tensors than fit in the limit on memory.

#include "outside/observe/held_tensors.h"

#include "support/testing.h"

namespace opscope {
namespace {

TEST(HeldTensors, GivesBackValuesThatWentToItsFile) {
  constexpr int64_t values = 12 << 20;
  constexpr uint32_t tensors = 8;
  HeldTensors held;
  for (uint32_t site = 0; site < tensors; ++site) {
    ShownTensor* added = held.add({.id = {site}, .tensor = {ElementType::fp32, {values}}}).value();
    added->values.front() = added->values.back() = static_cast<float>(site);
  }
  EXPECT_EQ(held.bytes(), tensors * values * 4);
  EXPECT_LE(held.bytes_in_memory(), held.bytes() / 2);
  for (uint32_t site = 0; site < tensors; ++site) {
    const ShownTensor* found = held.get({site}).value();
    ASSERT_EQ(std::ssize(found->values), values);
    EXPECT_EQ(found->values.front(), site);
    EXPECT_EQ(found->values.back(), site);
    held.erase({site});
  }
  EXPECT_EQ(held.bytes_in_memory(), 0);
}

}  // namespace
}  // namespace opscope
