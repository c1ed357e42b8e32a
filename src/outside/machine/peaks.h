// Measures this machine's peaks, in about a second.
#pragma once

#include "common/base/peaks.h"
#include "common/base/result.h"

namespace opscope {

Result<Peaks> measure_peaks();

}  // namespace opscope
