#include "inside/probe/call_wrappers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "inside/probe/scoped.h"

namespace opscope {
namespace {

struct WrapperLog {
  int began = 0;
  bool is_inside = false;
  uintptr_t tenth_integer = 0;
};

void log_call(const WrappedCall& call) {
  auto& log = *static_cast<WrapperLog*>(call.wrapper.data);
  log.began += static_cast<int>(std::stod("1.0"));  // This overwrites registers that hold arguments.
  if (call.wrapper.stack_words > 0) log.tenth_integer = call.integer(9);
  const Scoped inside(log.is_inside, true);
  call.forward();
}

template <class Function>
std::pair<CallWrapper*, Function*> wrapped(Function* function, size_t stack_words, WrapperLog& log) {
  CallWrapper* wrapper = add_call_wrapper(reinterpret_cast<uintptr_t>(function), stack_words, log_call, &log);
  wrapper->switch_to(true);
  return {wrapper, reinterpret_cast<Function*>(wrapper->entry())};
}

double sum_of_many(int64_t a, double x, int64_t b, int64_t c, int64_t d, int64_t e, double y, int64_t f, int64_t g,
                   int64_t h, int64_t i, int64_t j, int64_t k) {
  if (a < 0) throw std::domain_error("negative");
  return x * static_cast<double>(a + 2 * b + 3 * c + 4 * d + 5 * e) +
         y * static_cast<double>(6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k);
}

TEST(CallWrappers, PassOnArgumentsResultsAndExceptions) {
  WrapperLog log;
  auto* function = wrapped(sum_of_many, 11 - integer_registers, log).second;
  EXPECT_EQ(function(1, 0.5, 2, 3, 4, 5, 0.25, 6, 7, 8, 9, 10, 11), 0.5 * 55 + 0.25 * 451);
  EXPECT_EQ(log.tenth_integer, 10);
  EXPECT_THROW(function(-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0), std::domain_error);
  EXPECT_EQ(log.began, 2);
  EXPECT_FALSE(log.is_inside);
}

TEST(CallWrappers, ReturnResultsInMemoryAndInTwoRegisters) {
  WrapperLog log;
  auto* repeat = wrapped(+[](size_t count) { return std::string(count, 'x'); }, 0, log).second;
  EXPECT_EQ(repeat(3), "xxx");
  auto* divide = wrapped(+[](long a, long b) { return std::ldiv(a, b); }, 0, log).second;
  EXPECT_THAT(divide(17, 5), testing::FieldsAre(3, 2));
}

TEST(CallWrappers, SeeNothingWhileOff) {
  WrapperLog log;
  const auto [wrapper, negate] = wrapped(+[](double x) { return -x; }, 0, log);
  wrapper->switch_to(false);
  EXPECT_EQ(negate(2), -2);
  EXPECT_EQ(log.began, 0);
}

}  // namespace
}  // namespace opscope
