// Merges the profiles of a distributed job's ranks into one trace.
#pragma once

#include "common/base/files.h"
#include "outside/trace/trace.h"

namespace opscope {

// The folder's files in alphabetical order, without hidden ones.
std::vector<Path> files_in(const Path& folder);

// Each profile is one rank. Any other file is skipped with a warning.
Result<Trace> read_ranks(const std::vector<Path>& files);

}  // namespace opscope
