#include "outside/accuracy/error_sums.h"

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

// The values that a quantized tensor can hold, and its step. Any other tensor's range has no ends.
struct QuantizedRange {
  double lowest = -INFINITY;
  double highest = INFINITY;
  double step = 0;

  explicit QuantizedRange(const ObservedTensor& shown) {
    const auto [scale, zero] = shown.quantization;
    if (scale == 0) return;
    const ElementType type = shown.tensor.type;
    const double levels = std::exp2(bits_of(type));
    const double least = type == ElementType::uint8 || type == ElementType::uint16 ? 0 : -levels / 2;
    lowest = (least - zero) * scale;
    highest = (least + levels - 1 - zero) * scale;
    step = scale;
  }

  bool has_clipped(double stored, double wanted) const {
    return (wanted > highest + step && stored > highest - step / 2) ||
           (wanted < lowest - step && stored < lowest + step / 2);
  }
};

// A mask is the lowest float or minus infinity. In 16 bits it becomes minus infinity, -65504 or -10000. Minus infinity
// beside an ordinary number is an overflow.
bool is_masked(double x, double y) {
  constexpr double float_mask = -1e30;
  constexpr double highest_mask = -9000;
  const auto is_lowest_float = [](double value) { return value < float_mask && std::isfinite(value); };
  return x < highest_mask && y < highest_mask &&
         (is_lowest_float(x) || is_lowest_float(y) || (std::isinf(x) && x == y));
}

}  // namespace

void ErrorSums::add(const ShownTensor& a, const ShownTensor& b, const Arrangement& arrangement) {
  const QuantizedRange a_range(a);
  const QuantizedRange b_range(b);
  ErrorSums sums{.count = arrangement.count, .correlation = arrangement.correlation};
  arrangement.for_each([&](int64_t in_a, int64_t in_b) {
    const double x = a.values[in_a];
    const double y = b.values[in_b];
    if (is_masked(x, y)) return;
    if (std::isfinite(x) && std::isfinite(y)) [[likely]] {
      sums.squared_error += (x - y) * (x - y);
      sums.squares[0] += x * x;
      sums.squares[1] += y * y;
      sums.saturated[0] += a_range.has_clipped(x, y) ? 1 : 0;
      sums.saturated[1] += b_range.has_clipped(y, x) ? 1 : 0;
      return;
    }
    const bool is_same = x == y || (std::isnan(x) && std::isnan(y));
    for (const auto& [side, value] : {std::pair(0, x), {1, y}}) {
      sums.nans[side] += std::isnan(value) ? 1 : 0;
      sums.infinities[side] += std::isinf(value) ? 1 : 0;
      sums.nonfinite_alone[side] += !std::isfinite(value) && !is_same ? 1 : 0;
    }
  });
  add(sums);
}

void ErrorSums::add(const ErrorSums& more) {
  count += more.count;
  correlation = more.correlation;
  squared_error += more.squared_error;
  for (const size_t side : {0, 1}) {
    squares[side] += more.squares[side];
    nans[side] += more.nans[side];
    infinities[side] += more.infinities[side];
    nonfinite_alone[side] += more.nonfinite_alone[side];
    saturated[side] += more.saturated[side];
  }
}

double ErrorSums::relative_error(double least_norm) const {
  if (has_problem()) return INFINITY;
  if (squared_error == 0) return 0;
  const double norm = std::max(std::sqrt(squares[0]), least_norm);
  return std::sqrt(squared_error) / (norm > 0 ? norm : std::sqrt(squares[1]));
}

}  // namespace opscope
