// The probe for OpenVINO's CPU plugin. It intercepts the function that runs an inference, and takes the start and the
// end of each node from the events that OpenVINO reports through ITT.
#pragma once

#include "inside/probe/probe.h"

namespace opscope::openvino {

std::span<const Probe> probes();

}  // namespace opscope::openvino
