// GPU metrics and their values, in any format.
#pragma once

#include "outside/jobs/metrics/metrics.h"
#include "outside/report/text/base/table.h"

namespace opscope {

// A table of at most `limit` ranges. If the roofline's metrics were collected, it places the longest ranges on the
// roofline. Otherwise it lists each metric's value.
Table metrics_table(const MetricValues& values, size_t limit);

std::string render(const MetricsAnswer& answer, const Output& output);

}  // namespace opscope
