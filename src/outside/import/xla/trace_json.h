// Imports the `trace.json.gz` that JAX writes beside an `.xplane.pb`. It has the same events, but not the programs.
#pragma once

#include "outside/import/base/input.h"
#include "outside/trace/trace.h"

namespace opscope {

inline constexpr std::string_view xspace_json_format = "xplane-json";

bool is_xspace_json(std::string_view head);

Result<Trace> import_xspace_json(Input& input);

}  // namespace opscope
