// When a job's expected time is announced.

#include "outside/measure/forecast.h"

#include "outside/measure/simulated_machine.h"
#include "support/testing.h"

namespace opscope {
namespace {

// What a job that was given `asked_ns` says, when it has each of these estimates in turn.
std::vector<std::string> announcements(int64_t asked_ns, const std::vector<TimeRange>& estimates) {
  std::vector<std::string> said;
  const Progress progress([](auto, auto) {}, [&](std::string_view sentence) { said.emplace_back(sentence); });
  SimulatedMachine machine;
  Forecast forecast("comparing", asked_ns, progress, machine);
  for (const TimeRange& left : estimates) forecast.expect(left, "because");
  return said;
}

TEST(Forecast, NothingIsSaidOfAShortJobOrOfOneThatKeepsNearItsTime) {
  EXPECT_TRUE(announcements(second_ns, {{3e9, 5e9}}).empty());
  EXPECT_TRUE(announcements(30 * second_ns, {{5e9, 55e9}}).empty());
}

TEST(Forecast, ALongJobIsAnnouncedOnceUnlessTheEstimateWasFarOff) {
  EXPECT_THAT(announcements(second_ns, {{28e9, 35e9}, {24e9, 31e9}}),
              ElementsAre("comparing will take about 28 to 35 s more, because"));
  EXPECT_THAT(announcements(second_ns, {{600e9, 610e9}, {2e9, 2e9}}),
              ElementsAre("comparing will take about 10 min more, because",
                          "comparing will instead take about 2 s more, because"));
}

}  // namespace
}  // namespace opscope
