// Measures how much the outputs of two models differ.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/values.h"

namespace opscope {

struct OutputDifference {
  std::string name;
  std::optional<double> max_abs_diff;
  std::optional<double> cosine;
  std::optional<double> relative_error;  // the Euclidean norm of the difference, divided by that of A's output
  std::string problem;                   // why the figures are missing; empty if they are not
  // False if opscope cannot read values of this element type, and so cannot tell whether they differ.
  bool is_readable = true;

  void fields(auto& field) {
    field(1, name), field(2, max_abs_diff), field(3, cosine), field(4, relative_error), field(5, problem);
    field(6, is_readable);
  }
};

// Outputs are paired first by name, then by their number of elements, and then in order.
std::vector<OutputDifference> output_differences(std::span<const TensorValues> a, std::span<const TensorValues> b);

}  // namespace opscope
