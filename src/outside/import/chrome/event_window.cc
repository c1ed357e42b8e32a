#include "outside/import/chrome/event_window.h"

#include <simdjson.h>

#include <unordered_map>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/base/text.h"
#include "common/base/units.h"

namespace opscope {
namespace {

namespace ondemand = simdjson::ondemand;
using simdjson::SUCCESS;
using Text = std::string_view;

enum class Key : uint8_t {
  other,
  phase,
  start,
  duration,
  id,
  scope,
  arguments,
  pid_or_tid,
  name,
  category,
  correlation,
  queued,
  described,
  scalars,
  node
};

// Whether the JSON key at `raw` equals `key`. `raw` points just after the key's opening quote. The test compiles to a
// few integer comparisons.
template <size_t size>
bool is(const char* raw, const char (&key)[size]) {
  return std::memcmp(raw, key, size - 1) == 0 && raw[size - 1] == '"';
}

template <class... Keys>
bool is_any(const char* raw, const Keys&... keys) {
  return (is(raw, keys) || ...);
}

Key key_of_event(const char* raw) {
  switch (raw[0]) {
    case 'a': return is(raw, "args") ? Key::arguments : Key::other;
    case 'c': return is(raw, "cat") ? Key::category : Key::other;
    case 'd': return is(raw, "dur") ? Key::duration : Key::other;
    case 'i': return is_any(raw, "id", "id2") ? Key::id : Key::other;
    case 'n': return is(raw, "name") ? Key::name : Key::other;
    case 'p': return is(raw, "ph") ? Key::phase : (is(raw, "pid") ? Key::pid_or_tid : Key::other);
    case 's': return is(raw, "scope") ? Key::scope : Key::other;
    case 't': return is(raw, "ts") ? Key::start : (is(raw, "tid") ? Key::pid_or_tid : Key::other);
    default: return Key::other;
  }
}

// Key::described marks the arguments that go into a description. Importers see only those.
Key key_of_argument(const char* raw) {
  const auto described = [&](const auto&... keys) { return is_any(raw, keys...) ? Key::described : Key::other; };
  switch (raw[0]) {
    case 'C': return is(raw, "Concrete Inputs") ? Key::scalars : Key::other;
    case 'I': return described("Input Dims", "Input type", "Input dims", "Input Strides");
    case 'b': return described("bytes", "block", "block_x", "block_y", "block_z");
    case 'c': return is(raw, "correlation") ? Key::correlation : Key::other;
    case 'd': return described("device", "device_id");
    case 'e': return described("engine");
    case 'g': return described("grid", "grid_x", "grid_y", "grid_z", "graph_index");
    case 'i': return described("input_type_shape", "ice_id");
    case 'k': return described("kind");
    case 'n': return is(raw, "name") ? Key::node : described("node_index");
    case 'o':
      return is(raw, "opscope.queued") ? Key::queued : described("op_name", "output_type_shape", "opscope", "op");
    case 'p': return described("provider", "parent_name");
    case 's': return described("stream", "state");
    case 't': return described("type");
    default: return Key::other;
  }
}

// Returns an object member's text, from its key's opening quote to the end of its value, possibly with trailing space.
// Returns an empty string if the value is malformed.
Text member_text(const char* key, ondemand::value& value) {
  Text raw = value.raw_json_token();
  if (raw.starts_with('[')) {
    if (ondemand::array array; value.get(array) != SUCCESS || array.raw_json().get(raw) != SUCCESS) return {};
    raw = raw.substr(0, raw.rfind(']') + 1);
  } else if (raw.starts_with('{')) {
    if (ondemand::object object; value.get(object) != SUCCESS || object.raw_json().get(raw) != SUCCESS) return {};
    raw = raw.substr(0, raw.rfind('}') + 1);
  }
  return {key - 1, raw.data() + raw.size()};
}

uint32_t link_of(Text token) {
  uint64_t link = 0;
  const Text digits = token.substr(token.starts_with('"') ? 1 : 0);
  std::from_chars(digits.begin(), digits.end(), link);
  return static_cast<uint32_t>(link);
}

// An FNV-1a hash.
uint32_t hash_without_spaces(std::initializer_list<Text> texts) {
  uint32_t hash = 2166136261;
  for (const Text text : texts) {
    for (const char c : text) {
      if (static_cast<unsigned char>(c) > ' ') hash = (hash ^ static_cast<unsigned char>(c)) * 16777619;
    }
  }
  return hash;
}

// The members that are kept of one event. Most are short, so they are copied as one block of a fixed size.
class Members {
 public:
  void clear() { size_ = 0; }
  bool empty() const { return size_ == 0; }
  Text text() const { return {bytes_.data(), size_}; }
  void drop_last() { --size_; }

  void append(Text text) {
    make_room(text.size());
    size_ += text.copy(&bytes_[size_], text.size());
  }

  // Adds a comma too. `member` must lie in the window, whose padding may be read with it.
  bool add_from_window(Text member) {
    static_assert(block_bytes <= simdjson::SIMDJSON_PADDING);
    if (member.empty()) return false;
    make_room(member.size() + block_bytes);
    for (size_t at = 0; at < member.size(); at += block_bytes)
      std::memcpy(&bytes_[size_ + at], &member[at], block_bytes);
    size_ += member.size();
    bytes_[size_++] = ',';
    return true;
  }

 private:
  static constexpr size_t block_bytes = 32;

  void make_room(size_t more) {
    if (size_ + more >= bytes_.size()) [[unlikely]]
      bytes_.resize(2 * (size_ + more + 1));
  }

  std::vector<char> bytes_;
  size_t size_ = 0;
};

// The parts of one event that the parser needs after it has visited all members.
struct Pieces {
  char phase = 0;
  Text start;
  Text duration;
  Text name;
  Text category;
  Text scalars;
  Text node;
  Text scope;
  bool is_linked = false;
  TimedEvent timed;
};

struct Hash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)

  size_t operator()(Text text) const { return XXH3_64bits(text.data(), text.size()); }
};

}  // namespace

class WindowParser::State {
 public:
  EventWindow parse(char* text, size_t size) {
    window_ = {};
    window_.events.reserve(size / 200);
    if (!parse_as_array(text, size)) {
      window_.events.clear();
      window_.untimed.clear();
      window_.end = for_each_json_object({text, size}, "ph", [&](Text event) { return parse_single_event(event); });
    }
    return std::move(window_);
  }

 private:
  // The fast path: wraps the window in brackets and parses it as one array. This fails if the window is damaged or
  // contains the end of the events.
  bool parse_as_array(char* text, size_t size) {
    const size_t last = Text(text, size).find_last_not_of(" \t\r\n,");
    if (last == Text::npos || text[last] != '}') return false;
    text[-1] = '[';
    const char covered = std::exchange(text[last + 1], ']');
    const bool parsed = parse_array({text - 1, last + 3});
    text[last + 1] = covered;
    return parsed;
  }

  bool parse_array(Text text) {
    ondemand::array array;
    if (parser_.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING).get(document_) != SUCCESS ||
        document_.get(array) != SUCCESS) {
      return false;
    }
    for (auto element : array) {
      if (ondemand::value event; element.get(event) != SUCCESS || !add(event)) return false;
    }
    return document_.current_location().error() != SUCCESS;  // true if no text follows the array
  }

  bool parse_single_event(Text event) {
    single_event_.assign("[").append(simdjson::validate_utf8(event) ? event : Text(as_utf8(event))).append("]");
    const size_t size = single_event_.size();
    single_event_.append(room_after, ' ');
    const size_t events = window_.events.size();
    const size_t untimed = window_.untimed.size();
    if (parse_array({single_event_.data(), size})) return true;
    window_.events.resize(events);
    window_.untimed.resize(untimed);
    return false;
  }

  // Calls `take(key, value)` for each member, until it returns false.
  static bool for_each_member(ondemand::value& value, const auto& take) {
    ondemand::object object;
    if (value.get(object) != SUCCESS) return false;
    for (auto member : object) {
      if (member.error() != SUCCESS) return false;
      if (ondemand::field& field = member.value_unsafe(); !take(field.key().raw(), field.value())) return false;
    }
    return true;
  }

  bool split_arguments(ondemand::value& arguments, Pieces& pieces) {
    if (!arguments.raw_json_token().starts_with('{')) return true;
    return for_each_member(arguments, [&](const char* key, ondemand::value& value) {
      switch (key_of_argument(key)) {
        case Key::described: return arguments_.add_from_window(member_text(key, value));
        case Key::scalars: pieces.scalars = member_text(key, value); break;
        case Key::node: pieces.node = member_text(key, value); break;
        case Key::correlation:
          pieces.timed.link = link_of(value.raw_json_token());
          pieces.is_linked = true;
          break;
        case Key::queued: pieces.timed.queued_ns = microseconds_as_ns(value.raw_json_token()).value_or(-1); break;
        default: break;
      }
      return true;
    });
  }

  bool split_event(ondemand::value& event, Pieces& pieces) {
    description_.clear();
    description_.append("{");
    arguments_.clear();
    return for_each_member(event, [&](const char* key, ondemand::value& value) {
      switch (key_of_event(key)) {
        case Key::phase:
          pieces.phase = value.raw_json_token().size() > 1 ? value.raw_json_token()[1] : '\0';
          [[fallthrough]];
        case Key::pid_or_tid: return description_.add_from_window(member_text(key, value));
        case Key::name: return description_.add_from_window(pieces.name = member_text(key, value));
        case Key::category: return description_.add_from_window(pieces.category = member_text(key, value));
        case Key::start: pieces.start = value.raw_json_token(); break;
        case Key::duration: pieces.duration = value.raw_json_token(); break;
        case Key::id: id_ = member_text(key, value); break;
        case Key::scope: pieces.scope = member_text(key, value); break;
        case Key::arguments: return split_arguments(value, pieces);
        default: break;
      }
      return true;
    });
  }

  // Everything is inlined here, because passing simdjson's iterators to a function copies them through memory, and the
  // processor stalls on each copy.
  [[gnu::flatten]] bool add(ondemand::value& event) {
    const char* first = event.raw_json_token().begin();
    Pieces pieces;
    const char* after = nullptr;
    id_ = {};
    if (!split_event(event, pieces) || document_.current_location().get(after) != SUCCESS) return false;
    const Text whole(first, after);
    if (!is_within_limits(whole)) return false;

    const char phase = pieces.phase;
    const bool is_memory = phase == 'i' && whole.find("\"[memory]\"") != Text::npos;
    if (phase == 'M' || phase == 'C' || is_memory || pieces.category.find("profiler_range") != Text::npos) {
      window_.untimed.emplace_back(whole);
      return true;
    }
    // Skip events without a duration, such as flows and samples. An event with no phase is invalid, except for the
    // empty object with which some files end.
    if (Text("XxBEbeI").find(phase) == Text::npos) return phase != 0 || description_.text().size() == 1;
    const auto start = microseconds_as_ns(pieces.start);
    const auto duration = phase == 'X' || phase == 'x' ? microseconds_as_ns(pieces.duration) : 0;
    if (!start || !duration) return false;
    pieces.timed.start_ns = *start;
    pieces.timed.duration_ns = *duration;
    if (phase == 'b' || phase == 'e') {
      pieces.timed.link = hash_without_spaces({pieces.scope, id_});
      if (id_.starts_with(R"("id2")") && contains(id_, R"("global")")) arguments_.append(R"("global":true,)");
    }
    if (pieces.is_linked) arguments_.append(R"("linked":true,)");
    // Only TensorFlow's events need their argument "name". In other tools' events it may differ in every call.
    if (!pieces.node.empty() && contains(pieces.category, R"("Op")")) arguments_.add_from_window(pieces.node);

    // Scalar arguments are kept only for operators whose cost depends on them. Those of other operators vary so much
    // that they would make most descriptions distinct.
    if (!pieces.scalars.empty() &&
        (contains(pieces.name, "conv") || contains(pieces.name, "attention") || contains(pieces.name, "index_select")))
      arguments_.add_from_window(pieces.scalars);
    if (!arguments_.empty()) arguments_.drop_last();
    description_.append(R"("args":{)");
    description_.append(arguments_.text());
    description_.append("}}");
    pieces.timed.description = number_description();
    window_.events.push_back(pieces.timed);
    return true;
  }

  [[gnu::noinline]] uint32_t number_description() {
    if (const auto known = numbers_.find(description_.text()); known != numbers_.end()) return known->second;
    window_.new_descriptions.emplace_back(description_.text());
    return numbers_.emplace(description_.text(), numbers_.size()).first->second;
  }

  ondemand::parser parser_;
  ondemand::document document_;
  std::unordered_map<std::string, uint32_t, Hash, std::equal_to<>> numbers_;
  EventWindow window_;
  Members description_;
  Members arguments_;
  std::string single_event_;
  Text id_;
};

WindowParser::WindowParser() : state_(std::make_unique<State>()) {}
WindowParser::~WindowParser() = default;

EventWindow WindowParser::parse(char* text, size_t size) { return state_->parse(text, size); }

}  // namespace opscope
