// A quick, repeatable version of the fuzzer: it reads each sample file truncated and with random bytes changed.

#include <random>

#include "common/base/files.h"
#include "common/tracefile/layout.h"
#include "fuzz/code_targets.h"
#include "fuzz/readers.h"
#include "outside/import/read_profile.h"
#include "outside/live/snapshot.h"
#include "support/testing.h"

namespace opscope {
namespace {

std::vector<Path> samples() {
  std::vector<Path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(TEST_DATA)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string damaged(const std::string& sample, int trial, std::mt19937& random) {
  std::string bytes = sample.substr(0, trial % 3 == 0 ? 1 + random() % sample.size() : sample.size());
  for (int change = 0; change < 1 + trial / 5; ++change) bytes[random() % bytes.size()] = static_cast<char>(random());
  return bytes;
}

TEST(Damage, NoReaderCrashesOnADamagedSample) {
  std::mt19937 random(1);
  for (const Path& path : samples()) {
    const std::string sample = read_text(path);
    ASSERT_EQ(read_every_way(sample), 1) << path;
    for (int trial = 0; trial < 150; ++trial) EXPECT_LE(read_every_way(damaged(sample, trial, random)), 1);
  }
}

TEST(Damage, EachFuzzTargetHasSeedsAndSurvivesTheirDamage) {
  std::mt19937 random(1);
  std::vector<std::string> contents;
  for (const Path& path : samples()) contents.push_back(read_text(path));
  for (const FuzzTarget& target : fuzz_targets()) {
    int accepted = 0;
    for (const std::string& seed : target.seeds(contents)) {
      if (!accepts(target, seed, Stages::all)) continue;
      ++accepted;
      for (int trial = 0; trial < 10; ++trial) accepts(target, damaged(seed, trial, random), Stages::all);
    }
    EXPECT_GT(accepted, 0) << target.name;
  }
}

TEST(Damage, ASegmentThatRunsPastTheLastAddressHasNoCode) {
  fuzz::SmallLibrary library = fuzz::small_library();
  const auto has_code = [&] {
    const fuzz::FileInMemory file(bytes_of(library));
    return sampling::CodeFile(file.descriptor()).address_of_offset(0).has_value();
  };
  EXPECT_TRUE(has_code());
  library.segments[0].p_vaddr = UINT64_MAX - 8;
  EXPECT_FALSE(has_code());
}

TEST(Damage, AnUnfinishedTraceEndsWithItsFilesWhateverTheirHeadersSay) {
  tracefile::Header header{.magic = tracefile::magic, .version = tracefile::format_version, .end = uint64_t{1} << 36};
  const fuzz::FileInMemory spool(bytes_of(header));
  spool.path().copy(header.spool.data(), header.spool.size());
  const fuzz::FileInMemory trace(bytes_of(header));
  EXPECT_EQ(must(Snapshot::take(trace.path())).value().bytes().size(), sizeof header);
}

TEST(Damage, ATraceFromALaterFormatAsksForAnUpgrade) {
  std::string trace = read_text(TEST_DATA "/format-1-onnxruntime.trace");
  trace[8] = 99;
  EXPECT_THAT(error_of(parse_profile(trace)), HasSubstr("format version 99"));
}

}  // namespace
}  // namespace opscope
