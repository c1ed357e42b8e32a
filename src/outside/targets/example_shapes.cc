#include "outside/targets/example_shapes.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/npy.h"
#include "outside/measure/example_cycle.h"

namespace opscope {
namespace {

constexpr size_t most_checked_examples = 64;

using ArrayShapes = std::map<std::string, Dims>;

// If no array is named for an input, the worker may take them by position, so all of them count.
void mark_spare_arrays(Example& example, const std::set<std::string>& inputs) {
  const auto is_input = [&](const ExampleArray& array) { return inputs.contains(array.name); };
  const bool are_named = std::ranges::any_of(example.arrays, is_input);
  for (ExampleArray& array : example.arrays) array.is_spare = are_named && !is_input(array);
}

Result<ArrayShapes> shapes_of_used_arrays(const Example& example, std::string_view data) {
  ArrayShapes shapes;
  for (const ExampleArray& array : example.arrays) {
    if (array.is_spare) continue;
    const NpyArray parsed = TRY(parse_npy(data.substr(array.offset, array.size)));
    shapes[array.name] = parsed.tensor.dims;
  }
  return shapes;
}

// The largest comes first, because errors often show only at long lengths.
std::vector<uint32_t> examples_to_check(const ExampleSet& set) {
  const ExampleCycle cycle(set);
  std::vector<uint32_t> checked = {cycle.largest()};
  for (size_t round = 0; round < cycle.size() && checked.size() < most_checked_examples; ++round) {
    if (cycle.at(round) != cycle.largest()) checked.push_back(cycle.at(round));
  }
  std::erase(checked, 0);
  return checked;
}

}  // namespace

Result<ExampleSet> with_shapes_for(ExampleSet set, const SourceModel& source) {
  const MappedFile data = TRY(MappedFile::open(set.data_file));
  std::map<ArrayShapes, uint32_t> first_with_shapes;
  for (uint32_t index = 0; index < set.examples.size(); ++index) {
    mark_spare_arrays(set.examples[index], source.input_names);
    ArrayShapes shapes = TRY(shapes_of_used_arrays(set.examples[index], data.bytes()));
    set.examples[index].shape = first_with_shapes.emplace(std::move(shapes), index).first->second;
  }
  set.checked = examples_to_check(set);
  return set;
}

}  // namespace opscope
