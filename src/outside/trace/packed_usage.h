// A run's resource usage in eight bytes, because a trace may have millions of runs.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "common/tracefile/records.h"

namespace opscope {

// It holds an optional RunUsage, without its `start`. Only short runs can be many, and their figures are small enough
// to be packed. Larger figures are kept on the heap.
class PackedUsage {
 public:
  PackedUsage() = default;
  PackedUsage(const RunUsage& usage);
  PackedUsage(const std::optional<RunUsage>& usage) : PackedUsage(usage ? PackedUsage(*usage) : PackedUsage()) {}
  PackedUsage(const PackedUsage& other) : PackedUsage(other.get()) {}
  PackedUsage(PackedUsage&& other) noexcept : bits_(std::exchange(other.bits_, 0)) {}
  PackedUsage& operator=(PackedUsage other) noexcept {
    std::swap(bits_, other.bits_);
    return *this;
  }
  ~PackedUsage() { delete on_heap(); }

  explicit operator bool() const { return bits_ != 0; }
  std::optional<RunUsage> get() const;

 private:
  const RunUsage* on_heap() const {
    return bits_ % 2 == 0 ? reinterpret_cast<const RunUsage*>(bits_) : nullptr;  // NOLINT(performance-no-int-to-ptr)
  }

  uint64_t bits_ = 0;  // the packed figures if it is odd, and otherwise a pointer, which is null if there is no usage
};

}  // namespace opscope
