// Measures how much the outputs of two models differ.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/messages.h"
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
  bool is_on_one_side = false;
  bool is_cut_short = false;  // on some example, not all of its values were compared
  std::string example;        // with several examples, the file that `relative_error` and `cosine` are from
  // For the scores of a classifier or a language model, these cover every prediction of every example.
  int64_t predictions = 0;
  std::optional<double> top1_agreement;
  std::optional<double> kl_divergence;

  void fields(auto& field) {
    field(1, name), field(2, max_abs_diff), field(3, cosine), field(4, relative_error), field(5, problem);
    field(6, is_readable), field(7, top1_agreement), field(8, kl_divergence), field(9, is_on_one_side),
        field(10, is_cut_short), field(11, example), field(12, predictions);
  }
};

// The `problem` of an output or a layer in which only that side has a NaN or an infinity.
std::string nonfinite_problem(std::string_view side_letter);

// For each of A's outputs, its partner in B, or null. Outputs are paired first by name, then by their number of
// elements, and then in order.
std::vector<const TensorValues*> partners_of(std::span<const TensorValues> a, std::span<const TensorValues> b);

// The differences of A's outputs, followed by the outputs that only B has.
std::vector<OutputDifference> output_differences(std::span<const TensorValues> a, std::span<const TensorValues> b);

// Replaces each of `worst` by its difference on one example of `set`, if that is larger or has a problem. An empty
// `worst` takes all of `more`. A model that runs without --inputs has an empty set, and only example 0.
void keep_worst(std::vector<OutputDifference>& worst, std::vector<OutputDifference> more, const ExampleSet& set,
                uint32_t example);

// The largest `relative_error` of the outputs that both sides have. It is infinite if one of them has a problem, and
// absent if none could be read.
std::optional<double> largest_error(std::span<const OutputDifference> outputs);

}  // namespace opscope
