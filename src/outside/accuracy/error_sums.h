// Sums the difference between two sides' values of one tensor, over any number of examples.
#pragma once

#include "outside/accuracy/arrangement.h"

namespace opscope {

// Each array has A's figure and then B's.
struct ErrorSums {
  int64_t count = 0;
  double correlation = 0;  // that of the last example; see Arrangement
  double squared_error = 0;
  std::array<double, 2> squares{};
  std::array<int64_t, 2> nans{};
  std::array<int64_t, 2> infinities{};
  std::array<int64_t, 2> nonfinite_alone{};  // NaNs and infinities that the other side does not have in that place
  std::array<int64_t, 2> saturated{};        // values at an end of the quantized range, past which the other side's lie

  // Leaves out a value that both sides have masked for a softmax, since each precision has its own lowest number.
  void add(const ShownTensor& a, const ShownTensor& b, const Arrangement& arrangement);
  void add(const ErrorSums& more);

  bool has_any_number() const { return nans[0] + infinities[0] < count; }
  bool has_problem() const { return nonfinite_alone[0] + nonfinite_alone[1] > 0; }
  // The norm of the difference over that of A's values, or over `least_norm` if that is larger. If A's are all 0, B's
  // serve instead. It is infinite if there is a problem.
  double relative_error(double least_norm = 0) const;
};

}  // namespace opscope
