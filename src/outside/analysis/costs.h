// Gives a row its layers, MACs, bytes and bound.
#pragma once

#include "outside/analysis/tally.h"

namespace opscope {

// For an operator that was found in a source model.
void add_model_costs(Row& row, const Trace& trace, const ResolvedOperator& op, const Tally& tally);

// For any other, as far as the shapes of its calls tell.
void add_shape_costs(Row& row, const Trace& trace, const Tally& tally);

}  // namespace opscope
