// Reads the cores' frequencies and governors from cpufreq.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/base/files.h"

namespace opscope {

class FrequencyReader {
 public:
  // `root` is the folder that holds /sys.
  explicit FrequencyReader(const Path& root);

  bool exists() const { return !policies_.empty(); }

  // On x86 this is what the core ran at in its last busy tick. Elsewhere it is what the kernel last asked for.
  std::optional<int64_t> hertz(int core) const;
  std::string governor(int core) const;

 private:
  std::map<int, Path> policies_;  // by core
};

}  // namespace opscope
