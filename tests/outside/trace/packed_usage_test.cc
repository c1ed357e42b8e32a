#include "outside/trace/packed_usage.h"

#include "support/testing.h"

namespace opscope {
namespace {

TEST(PackedUsage, KeepsFiguresOfEverySize) {
  for (const auto member :
       {&RunUsage::cpu_ns, &RunUsage::preemptions, &RunUsage::waits, &RunUsage::page_faults, &RunUsage::system_ns}) {
    for (int bit = 0; bit < 63; ++bit) {
      for (const int64_t value : {int64_t{1} << bit, (int64_t{1} << bit) - 1, -(int64_t{1} << bit)}) {
        RunUsage usage{.core = 3};
        usage.*member = value;
        EXPECT_EQ(PackedUsage(usage).get(), usage);
      }
    }
  }
}

TEST(PackedUsage, KeepsEveryCore) {
  EXPECT_EQ(PackedUsage(RunUsage()).get(), RunUsage());
  for (int core = -2; core < 1100; ++core) EXPECT_EQ(PackedUsage(RunUsage{.core = core}).get(), RunUsage{.core = core});
}

TEST(PackedUsage, ACopyOutlivesItsOriginal) {
  const RunUsage large{.cpu_ns = INT64_MAX};
  PackedUsage original = large;
  const PackedUsage copy = original;
  original = {};
  EXPECT_EQ(copy.get(), large);
  EXPECT_EQ(original.get(), std::nullopt);
}

}  // namespace
}  // namespace opscope
