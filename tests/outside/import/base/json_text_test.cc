#include "outside/import/base/json_text.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace opscope {
namespace {

TEST(MicrosecondsAsNs, ReadsEveryNumberOfDigitsExactly) {
  int64_t whole = 0;
  for (const int digit : {1, 6, 9, 0, 8, 3, 5, 7, 4, 2, 9, 9, 0, 3, 4, 5}) {
    whole = whole * 10 + digit;
    EXPECT_EQ(microseconds_as_ns(fmt::format("{}", whole)), whole * 1000);
    EXPECT_EQ(microseconds_as_ns(fmt::format("{}.678          ", whole)), whole * 1000 + 678);
    EXPECT_EQ(microseconds_as_ns(fmt::format("\"{}.5\"", whole)), whole * 1000 + 500);
  }
  EXPECT_EQ(microseconds_as_ns("1234567e2"), 123'456'700'000);
  EXPECT_EQ(microseconds_as_ns("1234567:9"), std::nullopt);
  EXPECT_EQ(microseconds_as_ns("12345678901234567"), std::nullopt);
}

}  // namespace
}  // namespace opscope
