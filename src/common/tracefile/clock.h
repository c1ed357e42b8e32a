// The clock that times spans. It is the processor's cycle counter where that is reliable, and its ticks are converted
// to nanoseconds when the trace is read.
#pragma once

#include <cstdint>
#include <ctime>
#include <optional>

#include "common/tracefile/layout.h"

namespace opscope {

// The time on the host. NTP does not adjust this clock, so it is a linear function of the processor's counter.
inline int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

namespace tracefile {

#if defined(__aarch64__)
// Arm's generic timer, in units of 1 to 2 ns. The timer may advance as rarely as once in a microsecond, so a thread's
// readings within one of its ticks are set one unit apart. Otherwise a span that ended within the tick in which it
// began would seem to lie inside the next one, or outside its run.
uint64_t read_generic_timer();
#endif

inline uint64_t ticks(Clock clock) {
  if (clock == Clock::counter) [[likely]] {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    return read_generic_timer();
#endif
  }
  return static_cast<uint64_t>(now_ns());
}

Clock best_clock();
Calibration calibrate(Clock clock);

// The time between two changes of the clock. It is absent if the clock changes faster than it can be read, and does not
// state its rate.
std::optional<double> tick_ns(Clock clock);

// Converts ticks to nanoseconds, using the straight line through two calibration points.
class TickConverter {
 public:
  TickConverter() = default;  // Converts nothing, for times that are already in nanoseconds.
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

// These two use the header's calibration points.
TickConverter converter_of(const Header& header);
uint64_t ticks_in(int64_t duration_ns, const Header& header);

}  // namespace tracefile
}  // namespace opscope
