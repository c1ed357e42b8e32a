// These tests matter most on AArch64, where tests/arm/ runs them with a timer of 1 MHz too.

#include "common/tracefile/clock.h"

#include <algorithm>
#include <vector>

#include "support/testing.h"

namespace opscope::tracefile {
namespace {

TEST(Clock, ReadingsLieBetweenThoseOfTheSystemsClock) {
  const Clock clock = best_clock();
  const Calibration first = calibrate(clock);
  const int64_t before_ns = now_ns();
  const uint64_t reading = ticks(clock);
  const int64_t after_ns = now_ns();
  while (now_ns() - first.ns < 10'000'000);
  const int64_t reading_ns = TickConverter(first, calibrate(clock))(reading);
  const auto allowed_ns = 2000 + static_cast<int64_t>(tick_ns(clock).value_or(0));
  EXPECT_GE(reading_ns, before_ns - allowed_ns);
  EXPECT_LE(reading_ns, after_ns + allowed_ns);
}

#if defined(__aarch64__)
TEST(Clock, ReadingsWithinOneTickOfTheGenericTimerKeepTheirOrder) {
  std::vector<uint64_t> readings(10'000);
  for (uint64_t& reading : readings) reading = read_generic_timer();
  EXPECT_EQ(std::ranges::adjacent_find(readings, std::greater_equal()), readings.end());
}
#endif

}  // namespace
}  // namespace opscope::tracefile
