#include "outside/measure/example_cycle.h"

#include <algorithm>
#include <numeric>

#include "common/base/units.h"

namespace opscope {
namespace {

constexpr size_t most_in_given_order = 16;

int64_t bytes_of_example(const Example& example) {
  int64_t bytes = 0;
  for (const ExampleArray& array : example.arrays) bytes += array.is_spare ? 0 : array.size;
  return bytes;
}

size_t count_shapes(const ExampleSet& set) {
  size_t count = 0;
  for (size_t i = 0; i < set.examples.size(); ++i) count += set.examples[i].shape == i ? 1 : 0;
  return count;
}

}  // namespace

// Time may run out within the first cycle. So each shape comes once before any comes again, and the steps through a
// large set, which may be sorted by length, follow the golden ratio. Any part of that order is spread over the set.
ExampleCycle::ExampleCycle(const ExampleSet& set, size_t earlier_rounds) : earlier_rounds_(earlier_rounds) {
  const std::vector<Example>& examples = set.examples;
  if (examples.empty()) return;
  shapes_.resize(examples.size());
  std::ranges::transform(examples, shapes_.begin(), &Example::shape);
  largest_ = std::ranges::max_element(examples, {}, bytes_of_example)->shape;

  constexpr uint32_t golden_step = 0x9e3779b9;
  order_.resize(examples.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (size() > most_in_given_order) std::ranges::sort(order_, {}, [](uint32_t index) { return index * golden_step; });
  std::ranges::stable_partition(order_, [&](uint32_t index) { return shapes_[index] == index; });
  shape_count_ = count_shapes(set);
}

Warnings ExampleCycle::warn_if_partial(size_t rounds) const {
  if (rounds >= size() || size() == 1) return {};
  std::string shapes;
  if (has_several_shapes()) {
    shapes = rounds >= shape_count_ ? fmt::format(", which include all {} shapes", shape_count_)
                                    : fmt::format(", of {} different shapes", shape_count_);
  }
  return {Warning{"examples-left-out", fmt::format("measured only {} of the {}{}; measure for longer to run them all",
                                                   with_commas(static_cast<int64_t>(rounds)),
                                                   plural(std::ssize(order_), "example"), shapes)}};
}

const ExampleSet& examples_of_sides(const LoadRequest& a, const LoadRequest& b) {
  return (count_shapes(b.example_set) > count_shapes(a.example_set) ? b : a).example_set;
}

}  // namespace opscope
