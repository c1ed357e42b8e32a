// What the targets share: checking results, and making inputs and seeds.
#pragma once

#include <sys/mman.h>

#include <cstdlib>

#include "common/base/files.h"
#include "fuzz/choices.h"
#include "fuzz/readers.h"

namespace opscope::fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

// For the readers that take a path or a descriptor.
class FileInMemory {
 public:
  explicit FileInMemory(std::string_view bytes) : descriptor_(memfd_create("fuzz", MFD_CLOEXEC)) {
    require(descriptor_ && write_at(descriptor_.get(), 0, bytes));
  }

  const Descriptor& descriptor() const { return descriptor_; }
  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_.get()); }

 private:
  Descriptor descriptor_;
};

// An input that holds several files has this between them. Unlike a stated length, it survives insertions.
inline constexpr std::string_view part_separator = "<PART>";

inline std::string joined(std::initializer_list<std::string_view> parts) {
  std::string bytes;
  for (const std::string_view& part : parts) bytes.append(&part == parts.begin() ? "" : part_separator).append(part);
  return bytes;
}

// Parts that are missing are empty. Each is an aligned copy.
template <size_t count>
std::array<std::string, count> parts_of(std::string_view bytes) {
  std::array<std::string, count> parts;
  for (std::string& part : parts) {
    part = bytes.substr(0, bytes.find(part_separator));
    bytes.remove_prefix(std::min(bytes.size(), part.size() + part_separator.size()));
  }
  return parts;
}

// Makes a target's seeds from one sample at a time.
inline auto from_each(Seeds (*seeds_of)(std::string_view sample)) {
  return [seeds_of](Samples samples) {
    Seeds seeds;
    for (const std::string& sample : samples) std::ranges::move(seeds_of(sample), std::back_inserter(seeds));
    return seeds;
  };
}

inline Seeds unchanged(Samples samples) { return {samples.begin(), samples.end()}; }

}  // namespace opscope::fuzz
