// Which arrays of an example count in its shape and its size.

#include "outside/targets/example_shapes.h"

#include <fstream>

#include "common/base/npy.h"
#include "outside/measure/example_cycle.h"
#include "support/testing.h"

namespace opscope {
namespace {

class ExampleShapes : public testing::Test {
 protected:
  // The second example has the most ids, and the third has the most bytes in all.
  ExampleShapes() {
    for (const auto& [ids, label] : {std::pair(4, 1), std::pair(9, 1), std::pair(4, 500)})
      set.examples.push_back({.arrays = {saved_array("ids", ids), saved_array("label", label)}});
    std::ofstream(set.data_file) << data;
  }

  ExampleArray saved_array(const char* name, int length) {
    const std::string header = fmt::format("{{'descr': '|u1', 'fortran_order': False, 'shape': ({},), }}\n", length);
    const int64_t offset = std::ssize(data);
    data += std::string(npy_magic) + std::string{1, 0, static_cast<char>(header.size()), 0} + header;
    data.append(length, '\0');
    return {name, offset, std::ssize(data) - offset};
  }

  ScratchFolder scratch = must(ScratchFolder::create());
  std::string data;
  ExampleSet set{.data_file = scratch.path() / "data"};
};

TEST_F(ExampleShapes, ASpareArrayIsNoPartOfTheShapeOrTheSize) {
  const ExampleCycle cycle(must(with_shapes_for(set, {.input_names = {"ids"}})));
  EXPECT_EQ(cycle.shape_of(2), 0);
  EXPECT_EQ(cycle.largest(), 1);
}

TEST_F(ExampleShapes, EveryArrayCountsIfTheInputsAreUnknown) {
  EXPECT_EQ(ExampleCycle(must(with_shapes_for(set, {}))).largest(), 2);
}

TEST_F(ExampleShapes, AnArrayThatOneModelSparesCountsForAnotherThatUsesIt) {
  const ExampleSet for_first = must(with_shapes_for(set, {.input_names = {"ids"}}));
  EXPECT_EQ(ExampleCycle(must(with_shapes_for(for_first, {.input_names = {"ids", "label"}}))).largest(), 2);
}

}  // namespace
}  // namespace opscope
