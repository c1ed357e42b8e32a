// Opens a profile of any format that we read, recognised by its content.
#pragma once

#include <string_view>

#include "common/base/files.h"
#include "outside/trace/trace.h"

namespace opscope {

Result<Trace> parse_profile(std::string_view bytes);
Result<Trace> read_profile(const Path& path);

}  // namespace opscope
