#include "outside/measure/forecast.h"

#include <algorithm>
#include <cmath>

#include "common/base/units.h"

namespace opscope {
namespace {

constexpr double noticeable_wait_ns = 5.0 * second_ns;

bool is_far_longer(double ns, double than_ns, double factor) {
  return ns > factor * than_ns && ns > than_ns + noticeable_wait_ns;
}

// Such as "25 s" or "2 to 5 min".
std::string in_round_units(TimeRange range) {
  const bool in_minutes = range.least_ns >= 90.0 * second_ns;
  const auto rounded = [&](double ns) { return std::max(std::round(ns / second_ns / (in_minutes ? 60 : 1)), 1.0); };
  const double least = rounded(range.least_ns);
  const double most = rounded(range.most_ns);
  return fmt::format("{:.0f}{} {}", least, most > least ? fmt::format(" to {:.0f}", most) : "",
                     in_minutes ? "min" : "s");
}

}  // namespace

void Forecast::expect(TimeRange left, std::string_view reason) {
  const auto now = static_cast<double>(testbed_.now_ns());
  if (announced_end_ns_) {
    const auto [shorter_ns, longer_ns] = std::minmax({left.least_ns, *announced_end_ns_ - now});
    if (!is_far_longer(longer_ns, shorter_ns, 1.5)) return;
  } else if (!is_far_longer(left.most_ns, asked_ns_, 2)) {
    return;
  }
  progress_.announce(fmt::format("{} {} take about {} more, {}", job_, announced_end_ns_ ? "will instead" : "will",
                                 in_round_units(left), reason));
  announced_end_ns_ = now + left.least_ns;
}

}  // namespace opscope
