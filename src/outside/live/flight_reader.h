// Turns a flight recording into an ordinary trace of its window and its slowest runs.
#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace opscope::flight {

bool is_flight_recording(std::string_view bytes);

// `tail` holds the chunks that are still in the spool. They may repeat what the recording has.
Result<std::string> to_trace(std::string_view recording, std::string_view tail = {});

}  // namespace opscope::flight
