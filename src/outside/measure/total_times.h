// The ratio of two sides' total times, from parts that each have a ratio of their own.
#pragma once

#include <cmath>

namespace opscope {

class TotalTimes {
 public:
  // `ns` is the geometric mean of the two sides' times for the part, so that exchanging the sides only inverts the
  // ratio.
  void add(double ns, double log_ratio) {
    const double half_of_ratio = std::exp(log_ratio / 2);
    a_ns_ += ns / half_of_ratio;
    b_ns_ += ns * half_of_ratio;
  }

  double ratio() const { return b_ns_ / a_ns_; }

 private:
  double a_ns_ = 0;
  double b_ns_ = 0;
};

}  // namespace opscope
