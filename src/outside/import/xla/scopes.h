// Reads the place in a model's tree from the name of the operator that an HLO instruction was compiled from.
#pragma once

#include <string>
#include <string_view>

namespace opscope::xla {

// Keeps only the scopes that the model's author named. "jit(f)/jvp(layer0)/while/body/mlp/jit(relu)/max" gives
// "layer0/mlp".
std::string path_in_source_name(std::string_view name);

}  // namespace opscope::xla
