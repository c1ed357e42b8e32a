// Order statistics.
#pragma once

#include <algorithm>
#include <vector>

namespace opscope {

// Interpolates linearly between neighbouring values, like numpy.quantile. `values` must not be empty, and is
// reordered.
inline double quantile_in_place(std::vector<double>& values, double fraction) {
  const double place = fraction * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(place);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  const double above = *std::min_element(below + 1, values.end());
  return *below + (above - *below) * (place - static_cast<double>(below - values.begin()));
}

inline double quantile(std::vector<double> values, double fraction) { return quantile_in_place(values, fraction); }

inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

}  // namespace opscope
