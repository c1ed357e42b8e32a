// What `fleet` found in a folder of traces, in any format.
#pragma once

#include "outside/jobs/fleet/fleet.h"
#include "outside/report/text/base/output.h"

namespace opscope {

std::string render(const Fleet& fleet, const View& view, const Output& output);

}  // namespace opscope
