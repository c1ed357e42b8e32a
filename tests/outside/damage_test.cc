// A quick, seeded cousin of the fuzzer: the samples, cut and with bytes changed.

#include <random>

#include "common/base/files.h"
#include "fuzz/readers.h"
#include "outside/formats/formats.h"
#include "support/testing.h"

namespace opscope {
namespace {

TEST(Damage, NoReaderCrashesOnADamagedSample) {
  std::mt19937 random(1);
  for (const auto& entry : std::filesystem::directory_iterator(TEST_DATA)) {
    const std::string sample = read_text(entry.path());
    ASSERT_EQ(read_every_way(sample), 1) << entry.path();
    for (int trial = 0; trial < 150; ++trial) {
      std::string damaged = sample.substr(0, trial % 3 == 0 ? 1 + random() % sample.size() : sample.size());
      for (int change = 0; change < 1 + trial / 5; ++change)
        damaged[random() % damaged.size()] = static_cast<char>(random());
      EXPECT_LE(read_every_way(damaged), 1);
    }
  }
}

TEST(Damage, ATraceFromALaterFormatAsksForAnUpgrade) {
  std::string trace = read_text(TEST_DATA "/format-1-onnxruntime.trace");
  trace[8] = 99;
  EXPECT_THAT(error_of(parse_profile(trace)), HasSubstr("format version 99"));
}

}  // namespace
}  // namespace opscope
