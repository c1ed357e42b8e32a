// Tests what a flight recorder remembers against the exact figures of the same runs.

#include "outside/live/history.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "common/base/quantile.h"
#include "support/testing.h"

namespace opscope::flight {
namespace {

std::vector<uint64_t> some_durations() {
  const auto duration = rc::gen::apply([](uint64_t digits, int shift) { return digits << shift; },
                                       rc::gen::inRange<uint64_t>(1, 100'000), rc::gen::inRange(0, 24));
  return *rc::gen::nonEmpty(rc::gen::container<std::vector<uint64_t>>(duration));
}

RC_GTEST_PROP(FlightHistory, PercentilesAreWithinFourInAThousand, ()) {
  const std::vector<uint64_t> durations = some_durations();
  std::array<Histogram, 2> halves;
  for (size_t i = 0; i < durations.size(); ++i) halves[i % 2].add(durations[i]);
  halves[1].add(halves[0]);
  for (const double fraction : {0.0, 0.5, 0.9, 0.99, 1.0}) {
    const double exact = quantile(std::vector<double>(durations.begin(), durations.end()), fraction);
    RC_ASSERT(std::abs(halves[1].quantile(fraction) - exact) <= 0.004 * exact);
  }
}

RC_GTEST_PROP(FlightHistory, TheSlowestRunsAreKept, ()) {
  std::vector<uint64_t> durations = some_durations();
  History history;
  uint64_t start = 0;
  for (const uint64_t duration : durations) history.add({.site = 1, .start = ++start, .duration = duration}, false, {});
  std::vector<uint64_t> kept;
  for (const KeptRun& run : history.models.at(0).slowest) kept.push_back(run.duration);
  std::ranges::sort(durations, std::greater());
  durations.resize(std::min(durations.size(), slowest_runs_kept));
  RC_ASSERT(kept == durations);
}

TEST(FlightHistory, ARunThatLostItsFirstSpansIsCountedAndNotKept) {
  History history{.evictions = {.others_until = 100}};
  history.add({.site = 1, .start = 50, .duration = 500}, false, {});
  EXPECT_EQ(history.models.at(0).durations.count, 1);
  EXPECT_TRUE(history.models.at(0).slowest.empty());
}

TEST(FlightHistory, EvictingOneThreadsRunsSparesThoseOfAnother) {
  History history;
  history.evictions.add(1, true, 90, 100);
  for (const uint32_t lane : {1, 2}) history.add({.lane = lane, .site = 1, .start = 50, .duration = 500}, false, {});
  ASSERT_EQ(history.models.at(0).slowest.size(), 1U);
  EXPECT_EQ(history.models.at(0).slowest[0].lane, 2U);
}

}  // namespace
}  // namespace opscope::flight
