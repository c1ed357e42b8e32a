// The clock of spans: the processor's counter where it is steady, converted when the trace is read.
#pragma once

#include <cstdint>
#include <ctime>

#include "common/tracefile/layout.h"

namespace opscope {

// The host's timeline. NTP does not slew this clock, so it is a straight line of the counter.
inline int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

namespace tracefile {

inline uint64_t ticks(Clock clock) {
  if (clock == Clock::counter) [[likely]] {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t value = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(value));
    return value;
#endif
  }
  return static_cast<uint64_t>(now_ns());
}

Clock best_clock();
Calibration calibrate(Clock clock);

// Ticks to nanoseconds, on the line through two calibration points.
class TickConverter {
 public:
  TickConverter() = default;  // for times that are nanoseconds already
  TickConverter(Calibration first, Calibration last);

  int64_t operator()(uint64_t ticks) const {
    const auto elapsed = static_cast<Wide>(static_cast<int64_t>(ticks - origin_.ticks));
    return static_cast<int64_t>(origin_.ns + ((elapsed * scale_) >> fraction_bits));
  }

 private:
  __extension__ using Wide = __int128;
  static constexpr int fraction_bits = 48;

  Calibration origin_{};
  int64_t scale_ = int64_t{1} << fraction_bits;
};

}  // namespace tracefile
}  // namespace opscope
