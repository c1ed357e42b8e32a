// libFuzzer's entry points. FUZZ_TARGET names the target; without it, the program lists them.
// If FUZZ_SAMPLES and FUZZ_SEEDS name folders, it only makes seeds from the files of the first, and writes them into
// the second.

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "common/base/files.h"
#include "fuzz/readers.h"

namespace opscope {
namespace {

FuzzTarget chosen;

bool write_seeds(const Path& samples_folder, const Path& folder) {
  std::vector<std::string> samples;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(samples_folder)) {
    if (entry.is_regular_file()) samples.push_back(read_text(entry.path()));
  }
  const Seeds seeds = chosen.seeds(samples);
  size_t written = 0;
  for (const std::string& seed : std::set(seeds.begin(), seeds.end())) {
    if (accepts(chosen, seed, Stages::chosen)) std::ofstream(folder / std::to_string(++written)) << seed;
  }
  if (written == 0) fmt::print(stderr, "error: no sample in {} suits {}\n", samples_folder.native(), chosen.name);
  return written > 0;
}

void choose_target() {
  const std::vector<FuzzTarget> targets = fuzz_targets();
  const char* name = std::getenv("FUZZ_TARGET");
  const auto found = std::ranges::find(targets, name == nullptr ? "" : name, &FuzzTarget::name);
  if (found == targets.end()) {
    for (const FuzzTarget& target : targets) fmt::print("{}\n", target.name);
    std::exit(name == nullptr ? 0 : 1);
  }
  chosen = *found;
  const char* samples = std::getenv("FUZZ_SAMPLES");
  const char* seeds = std::getenv("FUZZ_SEEDS");
  if (samples != nullptr && seeds != nullptr) std::exit(write_seeds(samples, seeds) ? 0 : 1);
}

}  // namespace
}  // namespace opscope

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  opscope::choose_target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  opscope::accepts(opscope::chosen, {data, size}, opscope::Stages::chosen);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
