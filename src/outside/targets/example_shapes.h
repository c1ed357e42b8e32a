// Works out which of the examples of --inputs have the same shapes for a model.
#pragma once

#include "common/base/messages.h"
#include "outside/runtimes/model_format.h"

namespace opscope {

// Sets ExampleArray::is_spare, Example::shape and ExampleSet::checked. If `source` names the model's inputs, an array
// for none of them is no part of an example's shape or size.
Result<ExampleSet> with_shapes_for(ExampleSet set, const SourceModel& source);

}  // namespace opscope
