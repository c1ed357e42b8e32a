// The hidden command that --on starts on a target.
#pragma once

#include <span>

#include "common/base/result.h"

namespace opscope {

// Does one job for the host. The arguments are the store's folder, and its limit in bytes.
Result<> serve_job(std::span<char*> arguments);

}  // namespace opscope
