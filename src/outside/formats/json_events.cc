#include "outside/formats/json_events.h"

namespace opscope {
namespace {

constexpr size_t npos = std::string_view::npos;

struct Extent {
  size_t end;
  bool whole;
};

// Some writers do not escape names. No string holds a line break, so an event with a stray quote
// ends with its line.
Extent object_extent(std::string_view text, size_t at) {
  int64_t depth = 0;
  for (bool in_string = false; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\n') return {at, false};
      if (c == '\\') ++at;
    } else if (c == '{') {
      ++depth;
    } else if (c == '}' && --depth == 0) {
      return {at + 1, true};
    }
  }
  return {npos, false};
}

}  // namespace

std::string_view json_array_start(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, size_t{1} << 16);
  for (size_t start = head.find('['); start != npos; start = head.find('[', start + 1)) {
    const size_t first = head.find_first_not_of(" \t\r\n", start + 1);
    if (first != npos && head[first] == '{') return bytes.substr(start);
  }
  return {};
}

JsonEventsEnd for_each_json_event(std::string_view array, const std::function<bool(std::string_view)>& take) {
  JsonEventsEnd result;
  size_t at = 1;
  for (size_t start = 0; (start = array.find('{', at)) != npos;) {
    const Extent event = object_extent(array, start);
    if (event.end == npos) return result;
    at = event.end;
    if (!event.whole || at - start > json_event_limit_bytes || !take(array.substr(start, at - start))) ++result.invalid;
  }
  result.closed = array.find(']', at) != npos;
  return result;
}

}  // namespace opscope
