// Keeps this machine's peaks in the user's cache folder, so that they are measured only once.
#pragma once

#include <optional>
#include <string_view>

#include "common/base/files.h"
#include "common/tracefile/records.h"

namespace opscope {

// One cache file. Errors in writing it are ignored, because they only mean that the peaks are measured again.
class PeakCache {
 public:
  explicit PeakCache(Path file) : file_(std::move(file)) {}

  // The file is named for the machine and for its `used_cores`, because machines may share a home
  // folder. If the user has no cache folder, nothing is kept.
  static PeakCache of(const Machine& machine);

  // Empty if there is no file, or if it is damaged.
  std::optional<Peaks> read() const;
  void write(const Peaks& peaks) const;

  // The cache lists the models that stayed above the peaks after those were measured again. `model` is any text that
  // identifies one.
  bool is_known_to_exceed(std::string_view model) const;
  void note_exceeding(std::string_view model) const;

 private:
  Path file_;
};

}  // namespace opscope
