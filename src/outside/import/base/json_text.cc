#include "outside/import/base/json_text.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>
#include <span>

#include "common/base/units.h"
#include "outside/trace/trace.h"

namespace opscope {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr std::string_view spaces = " \t\r\n";

enum class Ending : uint8_t { closed, broken, cut };

struct Extent {
  size_t end;
  Ending ending;
  bool has_key = false;  // `key` is a key of the object itself, and not only of a nested one
};

// Finds the end of the object or array that starts at `at`. Some tools do not escape quotes in names. A JSON string
// cannot contain a line break, so a stray quote is detected at the end of its line.
Extent extent_of(std::string_view text, size_t at, std::string_view key = {}, size_t limit = json_event_limit_bytes) {
  const size_t last = std::min(text.size(), at + limit);
  bool has_key = false;
  int depth = 0;
  for (bool in_string = false; at < last; ++at) {
    const char c = text[at];
    if (c == '"') {
      has_key = has_key || (!in_string && depth == 1 && text.substr(at).starts_with(key));
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\n' || c == '\r') return {at, Ending::broken, has_key};
      if (c == '\\') ++at;
    } else if (c == '{' || c == '[') {
      if (++depth > json_depth_limit) return {at, Ending::broken, has_key};
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return {at + 1, Ending::closed, has_key};
    }
  }
  return {last, last == text.size() ? Ending::cut : Ending::broken, has_key};
}

// Whether an array element with `key` starts at `at`. Only the first bytes of the object are scanned, so that a search
// through deeply nested objects takes linear time.
bool starts_object_with(std::string_view text, size_t at, std::string_view key) {
  constexpr size_t scanned_bytes = 1 << 14;
  size_t before = at == 0 ? npos : text.find_last_not_of(spaces, at - 1);
  const bool has_comma = before != npos && before != 0 && text[before] == ',';
  if (has_comma) before = text.find_last_not_of(spaces, before - 1);
  const bool follows_object = before != npos && text[before] == '}';
  return follows_object && extent_of(text, at, key, scanned_bytes).has_key;
}

// Returns an upper bound on the number of "[" and "{" in `text`. Counting whole blocks lets the compiler vectorize it.
size_t opener_count_bound(std::string_view text) {
  constexpr size_t block = 64;
  size_t count = text.size() % block;
  for (; text.size() >= block; text.remove_prefix(block)) {
    uint8_t in_block = 0;
    for (const char c : std::span(text).first<block>()) in_block += (c | 0x20) == '{' ? 1 : 0;
    count += in_block;
  }
  return count;
}

size_t find_value(std::string_view text, std::string_view key, std::string_view openers) {
  const std::string quoted = fmt::format("\"{}\"", key);
  for (size_t at = text.find(quoted); at != npos; at = text.find(quoted, at + 1)) {
    const size_t colon = text.find_first_not_of(spaces, at + quoted.size());
    const size_t value = colon != npos && text[colon] == ':' ? text.find_first_not_of(spaces, colon + 1) : npos;
    if (value != npos && openers.find(text[value]) != npos) return value;
  }
  return npos;
}

// `text` is what follows a backslash.
bool is_valid_escape(std::string_view text) {
  if (!text.starts_with('u')) return !text.empty() && std::string_view(R"("\/bfnrt)").find(text[0]) != npos;
  return text.size() > 4 && text.substr(1, 4).find_first_not_of("0123456789abcdefABCDEF") == npos;
}

}  // namespace

size_t find_json_array(std::string_view text, std::string_view key) { return find_value(text, key, "["); }

size_t find_bare_array(std::string_view text) {
  for (size_t at = text.find('['); at != npos; at = text.find('[', at + 1)) {
    const size_t first = text.find_first_not_of(spaces, at + 1);
    const size_t second = first != npos && text[first] == '{' ? text.find_first_not_of(spaces, first + 1) : npos;
    if (second != npos && (text[second] == '"' || text[second] == '}')) return at;
  }
  return npos;
}

// A program may print its own JSON with a key "ph". Trace events differ in that the value is a single letter, and that
// they also have "ts" or "pid".
size_t find_bare_events(std::string_view text) {
  for (size_t at = 0, array = 0; (array = find_bare_array(text.substr(at))) != npos;) {
    const size_t start = at + array;
    const Extent extent = extent_of(text, start);
    const bool is_closed = extent.ending == Ending::closed;
    const std::string_view inside = text.substr(start, is_closed ? extent.end - start : npos);
    const size_t phase = find_value(inside, "ph", "\"");
    const bool is_cut_early = !is_closed && start == text.find_first_not_of(spaces);
    if (phase != npos && inside.find('"', phase + 1) == phase + 2 &&
        (is_cut_early || inside.find("\"ts\"") != npos || inside.find("\"pid\"") != npos))
      return start;
    if (!is_closed) break;
    at = extent.end;
  }
  return npos;
}

std::string_view json_value_of(std::string_view text, std::string_view key) {
  const size_t start = find_value(text, key, "[{");
  return start == npos ? std::string_view() : text.substr(start, extent_of(text, start).end - start);
}

bool is_within_limits(std::string_view text) {
  if (text.size() <= 2 * json_depth_limit) return true;
  if (text.size() <= json_event_limit_bytes && opener_count_bound(text) <= json_depth_limit) return true;
  return extent_of(text, 0).ending == Ending::closed;
}

size_t last_event_start(std::string_view text) {
  for (size_t at = text.rfind('{'); at != npos && at > 0; at = text.rfind('{', at - 1)) {
    if (starts_object_with(text, at, "\"ph\"")) return at;
  }
  return npos;
}

ObjectsEnd for_each_json_object(std::string_view text, std::string_view usual_key,
                                const std::function<bool(std::string_view)>& take) {
  const std::string key = fmt::format("\"{}\"", usual_key);
  ObjectsEnd result;
  for (size_t at = 0; (at = text.find_first_of("{]", at)) != npos;) {
    if (text[at] == ']') return {at, false, result.invalid};
    const Extent object = extent_of(text, at);
    if (object.ending == Ending::closed && take(text.substr(at, object.end - at))) {
      at = object.end;
      continue;
    }
    size_t next = text.find('{', at + 1);
    while (next != npos && !starts_object_with(text, next, key)) next = text.find('{', next + 1);
    result.is_cut = next == npos && object.ending == Ending::cut;
    result.invalid += result.is_cut ? 0 : 1;
    if (next == npos && object.ending == Ending::broken) {
      const size_t bracket = text.rfind(']');
      if (bracket != npos && bracket > object.end) result.bracket = bracket;
      return result;
    }
    at = next == npos ? object.end : next;
  }
  return result;
}

std::string as_utf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::string_view letter = text.substr(0, std::max(std::countl_one(lead), 1));
    const bool is_valid = lead < 0x80 || simdjson::validate_utf8(letter);
    result += is_valid ? letter : "\uFFFD";
    text.remove_prefix(is_valid ? letter.size() : 1);
  }
  return result;
}

std::string with_literal_backslashes(std::string_view text) {
  std::string result;
  for (size_t quote = 0; (quote = text.find('"')) != npos;) {
    size_t end = quote + 1;
    bool is_escaped = true;
    for (; end < text.size() && text[end] != '"'; ++end) {
      if (text[end] == '\\') is_escaped = is_valid_escape(text.substr(++end)) && is_escaped;
    }
    end = std::min(end + 1, text.size());
    for (size_t at = 0; at < end; ++at) {
      result += text[at];
      const bool is_inside = at > quote && at + 1 < end;
      // A quote inside the string follows a backslash, and needs one of its own too.
      if (!is_escaped && is_inside && text[at] == '\\')
        result += text[at + 1] == '"' && at + 2 < end ? R"(\\)" : R"(\)";
    }
    text.remove_prefix(end);
  }
  return result.append(text);
}

namespace {

// The value of the first eight characters, if all are digits. They are read as one word, whose neighbouring bytes are
// then combined in three steps.
std::optional<uint64_t> eight_digits(std::string_view text) {
  constexpr uint64_t each_byte = 0x0101010101010101;
  uint64_t word = 0;
  if (text.size() < sizeof word) return std::nullopt;
  std::memcpy(&word, text.data(), sizeof word);
  word ^= '0' * each_byte;
  if (((word | (word + 6 * each_byte)) & (0xf0 * each_byte)) != 0) return std::nullopt;
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  return (word * 10'000 + (word >> 32)) & 0xffffffff;
}

}  // namespace

std::optional<int64_t> microseconds_as_ns(std::string_view token) {
  const size_t start = token.starts_with('"') ? 1 : 0;
  size_t at = start;
  const auto has_digit = [&] { return at < token.size() && token[at] >= '0' && token[at] <= '9'; };
  uint64_t ns = 0;
  for (; at < start + 16; at += 8) {
    const auto digits = eight_digits(token.substr(at));
    if (!digits) break;
    ns = ns * 100'000'000 + *digits;
  }
  for (; has_digit() && at < start + 16; ++at) ns = ns * 10 + (token[at] - '0');
  if (at == start || has_digit()) return std::nullopt;
  at += at < token.size() && token[at] == '.' ? 1 : 0;
  for (int place = 0; place < 3; ++place) ns = ns * 10 + (has_digit() ? token[at++] - '0' : 0);
  ns += has_digit() && token[at] >= '5' ? 1 : 0;
  while (has_digit()) ++at;
  if (at < token.size() && token[at] > '"') {
    const std::string_view number = token.substr(start, token.find_first_of("\" \t\r\n", at) - start);
    const double value = parse_number<double>(number).value_or(HUGE_VAL) * 1000;
    ns = value < 0x1p62 ? std::llround(value) : latest_time_ns;
  }
  return ns < latest_time_ns ? std::optional<int64_t>(ns) : std::nullopt;
}

}  // namespace opscope
