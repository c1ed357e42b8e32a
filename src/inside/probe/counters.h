// The processor's counters around each operator. A reading is a system call, so this is only on request.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/counter_names.h"

namespace opscope::counters {

// Opens those of the comma-separated `names` that it can, and writes the CounterSet. They count this
// thread and all that it starts from now on, so call it before the runtime makes its pool.
void open(std::string_view names);

namespace detail {
inline constinit size_t opened = 0;
}

inline bool active() { return detail::opened != 0; }

struct Reading {
  std::array<int64_t, counter_names.size()> counts{};
  int64_t missed_ns = 0;  // spent where a counter does not count, such as a hybrid processor's other cores
};

// Empty when another user of the hardware has pushed a counter off it.
std::optional<Reading> read();

// Writes what was counted between two readings, for the call of `site` that ran at `time`.
void record(uint32_t site, uint64_t time, const std::optional<Reading>& before, const std::optional<Reading>& after);

// Counts from construction to destruction, less what the scopes inside it count.
class Scope {
 public:
  explicit Scope(uint32_t site);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  uint32_t site_;
  Scope* outer_;
  std::optional<Reading> start_;
  Reading inner_{};
};

}  // namespace opscope::counters
