#include "common/tracefile/clock.h"

#include <algorithm>
#include <cstdlib>

#include "common/base/files.h"
#include "common/base/text.h"

namespace opscope::tracefile {
namespace {

// The least amount by which a clock advances, if it can be read twice without advancing.
std::optional<uint64_t> smallest_step(auto read) {
  bool stands_still = false;
  for (int attempt = 0; attempt < 64 && !stands_still; ++attempt) {
    const auto first = read();
    stands_still = read() == first;
  }
  if (!stands_still) return std::nullopt;
  uint64_t smallest = UINT64_MAX;
  for (int attempt = 0; attempt < 8; ++attempt) {
    const auto before = read();
    auto after = before;
    while (after == before) after = read();
    smallest = std::min<uint64_t>(smallest, after - before);
  }
  return smallest;
}

#if defined(__aarch64__)
uint64_t timer_count() {
  uint64_t count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
}

// It is 0 if the firmware has not set it.
uint64_t timer_hertz() {
  uint64_t hertz = 0;
  asm volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
  return hertz;
}

struct LastReading {
  uint64_t units_per_count;
  uint64_t count;
  uint64_t repeats;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local LastReading last_reading{};
#endif

}  // namespace

#if defined(__aarch64__)
uint64_t read_generic_timer() {
  LastReading& last = last_reading;
  if (last.units_per_count == 0) [[unlikely]]
    last.units_per_count = std::max<uint64_t>(1'000'000'000 / std::max<uint64_t>(timer_hertz(), 1), 1);
  const uint64_t count = timer_count();
  last.repeats = count == last.count ? last.repeats + 1 : 0;
  last.count = count;
  return count * last.units_per_count + last.repeats;
}
#endif

Clock best_clock() {
  // A program under an emulator reads a different counter from ours, so the user can ask for the system clock.
  if (const char* wanted = std::getenv("OPSCOPE_CLOCK"); wanted != nullptr && lowercase(wanted) == "system")
    return Clock::nanoseconds;
#if defined(__aarch64__)
  return timer_hertz() != 0 ? Clock::counter : Clock::nanoseconds;
#else
  // The kernel removes "tsc" from this list when it finds that the counter is not consistent across cores.
  const std::string sources = read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  return contains(" " + sources, " tsc ") ? Clock::counter : Clock::nanoseconds;
#endif
}

Calibration calibrate(Clock clock) {
  // Reads the system clock between two readings of the counter. An interrupt can delay any one attempt, so this keeps
  // the fastest of several.
  Calibration best{};
  uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const uint64_t before = ticks(clock);
    const int64_t ns = now_ns();
    const uint64_t width = ticks(clock) - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + width / 2, ns};
    }
  }
  return best;
}

std::optional<double> tick_ns(Clock clock) {
  if (clock == Clock::nanoseconds) return smallest_step(now_ns);
#if defined(__aarch64__)
  // From Armv8.6 on, the stated rate is always 1 GHz, and a slower timer adds several counts at once.
  return 1e9 * static_cast<double>(smallest_step(timer_count).value_or(1)) / static_cast<double>(timer_hertz());
#else
  return std::nullopt;
#endif
}

TickConverter::TickConverter(Calibration first, Calibration last) : origin_(first) {
  if (last.ticks <= first.ticks) return;
  const Wide elapsed_ns = static_cast<Wide>(last.ns) - first.ns;
  scale_ = static_cast<int64_t>(elapsed_ns * (Wide{1} << fraction_bits) / (last.ticks - first.ticks));
}

TickConverter converter_of(const Header& header) {
  return header.clock == Clock::counter ? TickConverter(header.calibration[0], header.calibration[1]) : TickConverter();
}

uint64_t ticks_in(int64_t duration_ns, const Header& header) {
  const auto& [first, last] = header.calibration;
  const double rate = static_cast<double>(last.ticks - first.ticks) /
                      std::max(static_cast<double>(last.ns) - static_cast<double>(first.ns), 1.0);
  return static_cast<uint64_t>(std::clamp(static_cast<double>(duration_ns) * rate, 0.0, 0x1p62));
}

}  // namespace opscope::tracefile
