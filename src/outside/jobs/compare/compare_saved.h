// Compares two profiles that were recorded separately, so their runs cannot be paired.
#pragma once

#include "outside/jobs/compare/compare.h"

namespace opscope {

struct SavedSide {
  std::string name;
  Trace trace;
};

Result<Difference> compare_saved(const SavedSide& a, const SavedSide& b, double margin);

// A side that replays a captured graph calls no operator, and an optimized graph may report none of its
// convolutions. Neither must read as if it had removed those layers.
void drop_layers_of_one_side(Difference& found);

}  // namespace opscope
