// Sites that only say where something is in a model. They are scopes that have no spans, and are other sites' parents.
#pragma once

#include <string_view>

#include "common/tracefile/records.h"

namespace opscope {

// Such a site's name is a path in the model's tree. A module's name is usually its path. Where it is not, the module's
// parent is such a site. An operator's parent may be one too.
inline constexpr std::string_view path_type = "path";

// Such a site stands for one call in a compiled graph, and is the parent of the operators that the call runs. Its name
// only tells it from the graph's other calls. Its parent states its path, or is 0 if that is unknown.
inline constexpr std::string_view call_type = "compiled call";

inline bool states_path(const Site& site) { return site.level == Level::scope && site.type == path_type; }
inline bool stands_for_call(const Site& site) { return site.level == Level::scope && site.type == call_type; }

}  // namespace opscope
