// A machine's peaks, in any format.
#pragma once

#include <string>

#include "outside/report/text/base/output.h"
#include "outside/targets/peaks.h"

namespace opscope {

// `measured.machine.peaks` must be set.
std::string render(const MeasuredMachine& measured, const Output& output);

// Describes the machine, as in "AMD EPYC, 2 cores, 23.5 GiB".
std::string one_line(const Machine& machine);
std::string one_line(const Cluster& cluster);

}  // namespace opscope
