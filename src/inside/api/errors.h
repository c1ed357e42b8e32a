// How the C API's functions fail.
#pragma once

#include <string_view>

#include "opscope/opscope.h"

namespace opscope::api {

// Keeps `message` for opscope_error_message, and returns `status`.
opscope_status refuse(opscope_status status, std::string_view message);

}  // namespace opscope::api
