// The warning about operators that are shorter than the timer's tick.

#include "outside/jobs/report/doubts.h"

#include "outside/findings/built_trace.h"

namespace opscope::built {
namespace {

Warnings doubts_with_tick(std::optional<double> tick_ns) {
  Trace trace = as_run(profile_of(dialects::onnx, {{"Relu", 300}, {"Relu", 999}, {"Softmax", 50 * us}}),
                       {.runtime = "onnxruntime"});
  trace.machine->timer_tick_ns = tick_ns;
  return doubts_about(trace, break_down(trace, Counting::steady_runs));
}

TEST(CoarseTimer, TheWarningCountsTheOperatorsThatAreShorterThanATick) {
  const Warnings warnings = doubts_with_tick(1000);
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_EQ(warnings[0].id, "coarse-timer");
  EXPECT_THAT(warnings[0].message, HasSubstr("2 operators took less than the timer's tick of 1"));
}

TEST(CoarseTimer, ThereIsNoWarningIfTheTickIsShorterOrUnknown) {
  EXPECT_THAT(doubts_with_tick(1e9 / 24e6), IsEmpty());
  EXPECT_THAT(doubts_with_tick(300), IsEmpty());
  EXPECT_THAT(doubts_with_tick(std::nullopt), IsEmpty());
}

}  // namespace
}  // namespace opscope::built
