// The layers of a model in any of the formats that OpenVINO reads, in one form.
#pragma once

#include "common/tracefile/records.h"
#include "outside/runtimes/model_format.h"

namespace opscope::openvino {

// The lists have an entry for each layer, and a layer comes after those that it reads. Layers that compute only
// constants are left out.
struct SourceLayers {
  std::vector<SourceLayer> layers;
  std::vector<std::optional<int64_t>> weight_counts;  // the elements of its second input, if that is a constant
};

SourceLayers source_layers_of(const SourceModel& model);

}  // namespace opscope::openvino
