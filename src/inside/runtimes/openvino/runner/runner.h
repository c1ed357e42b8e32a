// Runs a model on the CPU plugin of the user's OpenVINO, through its C API.
#pragma once

#include <memory>

#include "inside/runner/runner.h"

namespace opscope::openvino {

std::unique_ptr<Runner> make_runner();

}  // namespace opscope::openvino
