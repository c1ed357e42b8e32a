// A built-in model as an XNNPACK subgraph, through the public API only.
#pragma once

#include <xnnpack.h>

#include <memory>
#include <vector>

#include "common/graph/builder.h"
#include "inside/runner/inputs.h"

namespace opscope::xnnpack {

Result<> check(xnn_status status, std::string_view action);

// Seeded random data for each constant value of the model, at its index.
Result<std::vector<Buffer>> make_weights(const BuiltinModel& model);

using Subgraph = std::unique_ptr<xnn_subgraph, decltype(&xnn_delete_subgraph)>;

// External values are numbered through the graph's inputs and then its outputs. `weights` must
// outlive any runtime that is made from the subgraph.
Result<Subgraph> define_subgraph(const BuiltinModel& model, const std::vector<Buffer>& weights);

}  // namespace opscope::xnnpack
