#include "inside/probe/entry_hooks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

namespace opscope {
namespace {

double weighted_sum(int64_t a, double x, int64_t b, int64_t c, int64_t d, int64_t e, double y, int64_t f, int64_t g,
                    int64_t h, int64_t i, int64_t j) {
  if (a < 0) throw std::domain_error("negative");
  return x * static_cast<double>(a + 2 * b + 3 * c + 4 * d + 5 * e) +
         y * static_cast<double>(6 * f + 7 * g + 8 * h + 9 * i + 10 * j);
}

// It calls functions of its own, which overwrite the registers that hold arguments.
void note_integers(const EntryHook& hook, const EnteredCall& call) {
  auto& seen = *static_cast<std::vector<double>*>(const_cast<void*>(hook.data));
  for (size_t position = 0; position < 10; ++position)
    seen.push_back(std::pow(static_cast<double>(static_cast<int64_t>(call.integer(position))), 1.0));
}

TEST(EntryHooks, SeeEveryIntegerAndLeaveTheCallAsItWas) {
  // Later hooks have entries of their own.
  for (int hooks = 0; hooks < 40; ++hooks) {
    std::vector<double> seen;
    const auto entry = add_entry_hook({reinterpret_cast<uintptr_t>(weighted_sum), note_integers, &seen});
    ASSERT_TRUE(entry);
    auto* hooked = reinterpret_cast<decltype(&weighted_sum)>(*entry);
    EXPECT_EQ(hooked(1, 0.5, 2, 3, 4, 5, 0.25, 6, 7, 8, 9, 10), 0.5 * 55 + 0.25 * 330);
    EXPECT_THAT(seen, testing::ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    EXPECT_THROW(hooked(-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0), std::domain_error);
  }
}

}  // namespace
}  // namespace opscope
