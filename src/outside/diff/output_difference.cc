#include "outside/diff/output_difference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace opscope {
namespace {

OutputDifference difference(const TensorValues& a, const TensorValues& b) {
  OutputDifference result{a.name};
  const auto ours = arranged(a, b.dims);
  const size_t count = ours ? std::min(ours->size(), b.values.size()) : 0;
  if (!ours) {
    result.problem = fmt::format("it is {} in A and {} in B", format_dims(a.dims), format_dims(b.dims));
  } else if (count == 0 && product(b.dims) != 0) {
    result.problem = "opscope cannot read its values";
    result.is_readable = false;
  }
  result.is_cut_short = ours && std::cmp_less(count, product(b.dims).value_or(0));
  // The square of a double can overflow a double, but not a long double.
  long double a_squares = 0;
  long double b_squares = 0;
  long double products = 0;
  long double errors = 0;
  long double largest = 0;
  for (size_t i = 0; i < count; ++i) {
    const long double x = (*ours)[i];
    const long double y = b.values[i];
    if (!std::isfinite(x) || !std::isfinite(y)) {
      if (x != y && !(std::isnan(x) && std::isnan(y))) result.problem = nonfinite_problem(std::isfinite(y) ? "A" : "B");
      continue;
    }
    a_squares += x * x;
    b_squares += y * y;
    products += x * y;
    errors += (x - y) * (x - y);
    largest = std::max(largest, std::abs(x - y));
  }
  if (!result.problem.empty()) return result;
  result.max_abs_diff = static_cast<double>(largest);
  if (errors == 0) {
    result.cosine = 1;
    result.relative_error = 0;
    return result;
  }
  result.cosine = a_squares > 0 && b_squares > 0
                      ? std::clamp(static_cast<double>(products / std::sqrt(a_squares * b_squares)), -1.0, 1.0)
                      : 0;
  result.relative_error = static_cast<double>(std::sqrt(errors / (a_squares > 0 ? a_squares : b_squares)));
  return result;
}

// A problem is worse than any figure.
auto severity_of(const OutputDifference& difference) {
  return std::pair(difference.is_readable && !difference.problem.empty(), difference.relative_error);
}

}  // namespace

std::string nonfinite_problem(std::string_view side_letter) {
  return fmt::format("{} has NaN or infinity where the other does not", side_letter);
}

std::vector<const TensorValues*> partners_of(std::span<const TensorValues> a, std::span<const TensorValues> b) {
  std::vector<const TensorValues*> partners(a.size());
  std::vector<bool> taken(b.size());
  const auto pair_those = [&](auto is_partner) {
    for (size_t i = 0; i < a.size(); ++i) {
      for (size_t j = 0; j < b.size() && partners[i] == nullptr; ++j) {
        if (taken[j] || !is_partner(a[i], b[j])) continue;
        taken[j] = true;
        partners[i] = &b[j];
      }
    }
  };
  pair_those([](const TensorValues& ours, const TensorValues& theirs) { return ours.name == theirs.name; });
  pair_those(
      [](const TensorValues& ours, const TensorValues& theirs) { return product(ours.dims) == product(theirs.dims); });
  pair_those([](const TensorValues&, const TensorValues&) { return true; });
  return partners;
}

std::vector<OutputDifference> output_differences(std::span<const TensorValues> a, std::span<const TensorValues> b) {
  const std::vector<const TensorValues*> partners = partners_of(a, b);
  std::vector<OutputDifference> differences;
  for (size_t i = 0; i < a.size(); ++i)
    differences.push_back(
        partners[i] != nullptr
            ? difference(a[i], *partners[i])
            : OutputDifference{.name = a[i].name, .problem = "only A has it", .is_on_one_side = true});
  for (const TensorValues& theirs : b) {
    if (std::ranges::count(partners, &theirs) == 0)
      differences.push_back({.name = theirs.name, .problem = "only B has it", .is_on_one_side = true});
  }
  return differences;
}

void keep_worst(std::vector<OutputDifference>& worst, std::vector<OutputDifference> more, const ExampleSet& set,
                uint32_t example) {
  const std::string file = set.examples.size() > 1 ? set.examples.at(example).file : "";
  for (OutputDifference& output : more) {
    output.example = file;
    if (!output.problem.empty() && !file.empty()) output.problem += ", on " + file;
  }
  if (worst.empty()) {
    worst = std::move(more);
    return;
  }
  for (size_t i = 0; i < std::min(more.size(), worst.size()); ++i) {
    const std::optional<double> max_abs_diff = std::max(worst[i].max_abs_diff, more[i].max_abs_diff);
    const bool is_cut_short = worst[i].is_cut_short || more[i].is_cut_short;
    if (severity_of(more[i]) > severity_of(worst[i])) worst[i] = std::move(more[i]);
    worst[i].is_cut_short = is_cut_short;
    if (worst[i].problem.empty()) worst[i].max_abs_diff = max_abs_diff;
  }
}

std::optional<double> largest_error(std::span<const OutputDifference> outputs) {
  std::optional<double> largest;
  for (const OutputDifference& output : outputs) {
    if (output.is_readable && !output.is_on_one_side)
      largest = std::max(largest.value_or(0), output.relative_error.value_or(INFINITY));
  }
  return largest;
}

}  // namespace opscope
