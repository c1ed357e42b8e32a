// The kinds of OpenVINO's operator types: those of the IR's operator sets, and those of the CPU plugin's nodes.
#pragma once

#include <string_view>

#include "common/base/vocabulary.h"

namespace opscope::openvino {

Kind kind_of(std::string_view type);
bool multiplies_nothing(std::string_view type);

}  // namespace opscope::openvino
