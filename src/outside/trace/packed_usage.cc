#include "outside/trace/packed_usage.h"

#include <bit>

namespace opscope {
namespace {

struct SmallUsage {
  uint64_t is_packed : 1;
  uint64_t cpu_ns : 22;
  uint64_t preemptions : 3;
  uint64_t waits : 3;
  uint64_t page_faults : 4;
  uint64_t system_ns : 22;
  uint64_t core : 9;  // counted from 1, so that 0 means unknown
};

SmallUsage truncated(const RunUsage& usage) {
  const auto bits = [](int64_t value) { return static_cast<uint64_t>(value); };
  return {1,
          bits(usage.cpu_ns),
          bits(usage.preemptions),
          bits(usage.waits),
          bits(usage.page_faults),
          bits(usage.system_ns),
          bits(usage.core.value_or(-1)) + 1};
}

RunUsage widened(SmallUsage small) {
  const auto figure = [](uint64_t bits) { return static_cast<int64_t>(bits); };
  return {.cpu_ns = figure(small.cpu_ns),
          .preemptions = figure(small.preemptions),
          .waits = figure(small.waits),
          .page_faults = figure(small.page_faults),
          .system_ns = figure(small.system_ns),
          .core = small.core == 0 ? std::nullopt : std::optional<int>(small.core - 1)};
}

}  // namespace

PackedUsage::PackedUsage(const RunUsage& usage) {
  RunUsage figures = usage;
  figures.start = 0;
  const SmallUsage small = truncated(figures);
  bits_ =
      widened(small) == figures ? std::bit_cast<uint64_t>(small) : reinterpret_cast<uintptr_t>(new RunUsage(figures));
}

std::optional<RunUsage> PackedUsage::get() const {
  if (bits_ == 0) return std::nullopt;
  return on_heap() != nullptr ? *on_heap() : widened(std::bit_cast<SmallUsage>(bits_));
}

}  // namespace opscope
