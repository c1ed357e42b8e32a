// An interval for a ratio of times that assumes nothing of how the noise is distributed.
#pragma once

#include <span>

#include "common/tracefile/records.h"

namespace opscope {

// The Hodges-Lehmann estimate and Wilcoxon's signed-rank interval, which misses with a probability
// of at most `error`. The observations must be independent; too few give no interval.
Ratio estimate_ratio(std::span<const double> log_ratios, double error);

// For neighbouring observations that are not independent: the medians of consecutive blocks are.
Ratio estimate_ratio_in_blocks(std::span<const double> log_ratios, double error);

}  // namespace opscope
