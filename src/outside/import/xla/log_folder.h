// Finds the files in the log folder of JAX's or TensorFlow's profiler. Each session has a folder in `plugins/profile`,
// with an `.xplane.pb` for each host, and often the same events as JSON beside it.
#pragma once

#include "common/base/files.h"
#include "common/base/warning.h"

namespace opscope {

struct ProfilerSession {
  std::vector<Path> files;  // one for each host; empty if the folder is no log folder
  Warnings warnings;
};

// `folder` is a log folder, a session's folder, or one between the two.
ProfilerSession latest_session_in(const Path& folder);

// Returns the `.xplane.pb` that `file` is a JSON copy of, going by their names.
std::optional<Path> original_of(const Path& file);

}  // namespace opscope
