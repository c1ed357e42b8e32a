// Splits a JSON array of events without parsing it, so that one bad event or a cut end loses no others.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace opscope {

inline constexpr size_t json_event_limit_bytes = size_t{16} << 20;

struct JsonEventsEnd {
  bool closed = false;  // the array had its closing bracket
  int64_t invalid = 0;
};

// The bytes from the first array of objects on, past up to 64 KiB of other text; empty if there is none.
std::string_view json_array_start(std::string_view bytes);

// Calls `take` with the text of each object of the array. It returns false for one that is invalid.
JsonEventsEnd for_each_json_event(std::string_view array, const std::function<bool(std::string_view)>& take);

}  // namespace opscope
