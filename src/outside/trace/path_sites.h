// Builds the names of the sites that state a path in a model's tree.
#pragma once

#include <string>
#include <string_view>

#include "common/tracefile/place_sites.h"

namespace opscope {

// What is nested deeper than this many bytes allow shares the path of what holds it. Without a limit, the paths of
// deeply nested frames would take quadratic space.
inline constexpr size_t longest_path_bytes = 1024;

// The path of a frame called `name` in the frame at `outer`.
inline std::string nested_path(std::string_view outer, std::string_view name) {
  std::string path(outer);
  if (name.empty() || outer.size() + name.size() >= longest_path_bytes) return path;
  if (!path.empty()) path += '/';
  return path += name;
}

}  // namespace opscope
