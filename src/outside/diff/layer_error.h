// How far the output of one layer of B is from that of its counterpart in A.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace opscope {

// The rounding of float32 stays below this relative error, so a smaller one shows nothing.
inline constexpr double rounding_error = 1e-4;

// The figures cover all examples. They are absent if the layer was not compared, or if it has a problem.
struct LayerError {
  std::optional<double> relative_error;  // the norm of the difference, divided by that of A's output
  std::optional<double> added_error;     // the same, when both sides' layers are given the same inputs
  std::optional<double> saturated;       // for a quantized output, the share of its values that did not fit its range
  std::string problem;                   // says which side has a NaN or an infinity where the other has not
  std::optional<uint32_t> position;      // among the compared layers, in the order in which they run
  std::string a_tensor;                  // the tensors that were compared, if their runtimes name them
  std::string b_tensor;

  void fields(auto& field) {
    field(1, relative_error), field(2, added_error), field(3, saturated), field(4, problem), field(5, position);
    field(6, a_tensor), field(7, b_tensor);
  }
};

}  // namespace opscope
