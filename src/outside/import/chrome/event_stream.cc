// Each thread repeats three steps. It reads one window, which ends between two events, while holding a lock. It parses
// the window in parallel with the other threads. Then it waits for its turn to deliver the result to the sink. So each
// thread holds at most one window in memory.

#include "outside/import/chrome/event_stream.h"

#include <sched.h>

#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

#include "common/base/text.h"

namespace opscope {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t kept_tail_bytes = size_t{1} << 20;
constexpr uint32_t bad_description = UINT32_MAX;
constexpr int most_readers = 16;

class Window {
 public:
  char* text() { return bytes_.data() + WindowParser::room_before; }
  std::string_view view() { return {text(), size}; }
  void make_room(size_t wanted) {
    bytes_.resize(std::max(bytes_.size(), WindowParser::room_before + wanted + WindowParser::room_after));
  }

  size_t size = 0;
  size_t turn = 0;  // the window's position in the file, counted in windows
  bool is_last = false;
  bool lost_an_event = false;  // the text begins with the tail of an event that exceeded the size limit

 private:
  std::vector<char> bytes_;
};

class Stream {
 public:
  Stream(Input& input, EventSink& sink, StreamEnd& end, size_t window_bytes)
      : input_(input), window_bytes_(window_bytes), sink_(sink), end_(end) {}

  void work() {
    try {
      WindowParser parser;
      std::vector<uint32_t> descriptions;
      for (Window window; read(window);) deliver(window, parser.parse(window.text(), window.size), descriptions);
    } catch (...) {
      const std::lock_guard lock(delivering_);
      failure = std::current_exception();
      stopped_ = true;
      turn_taken_.notify_all();
    }
  }

  std::exception_ptr failure;

 private:
  bool read(Window& window) {
    const std::lock_guard lock(reading_);
    if (all_read_ || stopped_) return false;
    window.make_room(carried_.size() + window_bytes_);
    window.size = carried_.copy(window.text(), npos);
    window.turn = windows_read_++;
    window.lost_an_event = false;
    size_t split = npos;
    for (size_t more = window_bytes_; split == npos; more = window.size) {
      if (window.size > json_event_limit_bytes + window_bytes_) {
        // The size limit does not apply to the text after the closing bracket.
        if (!window.lost_an_event && for_each_json_object(window.view(), "ph", [](auto) { return true; }).bracket) {
          return all_read_ = window.is_last = true;
        }
        std::memmove(window.text(), window.text() + window.size - window_bytes_, window_bytes_);
        more = window.size = window_bytes_;
        window.lost_an_event = true;
      }
      window.make_room(window.size + more);
      const size_t got = input_.read(window.text() + window.size, more);
      window.size += got;
      if (got < more) return all_read_ = window.is_last = true, mark_lost_event(window), true;
      split = last_event_start(window.view());
    }
    carried_ = window.view().substr(split);
    window.size = split;
    mark_lost_event(window);
    return true;
  }

  // Turns the tail of an oversized event into a malformed event, which the parser counts as invalid and skips.
  static void mark_lost_event(Window& window) {
    if (window.lost_an_event && window.size >= 3) std::memcpy(window.text(), "{\"\n", 3);
  }

  json::Value parse_small(const std::string& text) {
    const json::Value event = small_parser_.parse(text);
    return event.error() == simdjson::STRING_ERROR ? small_parser_.parse(with_literal_backslashes(text)) : event;
  }

  void deliver(Window& window, EventWindow parsed, std::vector<uint32_t>& descriptions) {
    std::unique_lock lock(delivering_);
    turn_taken_.wait(lock, [&] { return turn_ == window.turn || stopped_; });
    if (stopped_) return;
    for (const std::string& text : parsed.untimed) {
      const json::Value event = parse_small(text);
      event.error() == simdjson::SUCCESS ? sink_.add_untimed(event) : void(++end_.invalid);
    }
    for (const std::string& text : parsed.new_descriptions) {
      const json::Value event = parse_small(text);
      descriptions.push_back(event.error() == simdjson::SUCCESS ? sink_.describe(event) : bad_description);
    }
    for (TimedEvent& event : parsed.events) event.description = descriptions[event.description];
    end_.invalid += static_cast<int64_t>(
        std::erase_if(parsed.events, [](const TimedEvent& event) { return event.description == bad_description; }));
    sink_.add(parsed.events);

    // Only the last window can be truncated. An unfinished event in any other window is a damaged one.
    end_.invalid += parsed.end.invalid + (parsed.end.is_cut && !window.is_last ? 1 : 0);
    end_.is_cut = parsed.end.is_cut && window.is_last;
    if (parsed.end.bracket && (window.is_last || parsed.end.invalid == 0)) {
      end_.surrounding_text += window.view().substr(*parsed.end.bracket, kept_tail_bytes);
      stopped_ = end_.is_closed = true;
    }
    ++turn_;
    turn_taken_.notify_all();
  }

  std::mutex reading_;
  Input& input_;
  size_t window_bytes_;
  std::string carried_;  // text that has been read, and that begins the next window
  size_t windows_read_ = 0;
  bool all_read_ = false;

  std::mutex delivering_;
  std::condition_variable turn_taken_;
  size_t turn_ = 0;
  std::atomic<bool> stopped_ = false;
  simdjson::dom::parser small_parser_;
  EventSink& sink_;
  StreamEnd& end_;
};

constinit bool on_one_thread = false;

int usable_cores() {
  if (on_one_thread) return 1;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : most_readers;
}

}  // namespace

size_t find_events(std::string_view head) {
  if (const size_t named = find_json_array(head, "traceEvents"); named != npos) return named;
  return find_bare_events(head);
}

void read_events_on_one_thread() { on_one_thread = true; }

StreamEnd read_events(Input& input, EventSink& sink, size_t window_bytes) {
  StreamEnd end;
  std::string_view head = input.peek(2 * window_bytes);
  const bool is_small = head.size() < 2 * window_bytes;
  if (find_events(head) == npos) head = input.peek(longest_head_bytes);
  const size_t bracket = find_events(head);
  if (bracket == npos) return end;
  end.surrounding_text = head.substr(0, bracket);
  end.is_bare = !contains(end.surrounding_text, "\"traceEvents\"");
  const size_t needed_bytes = std::min(window_bytes, head.size());  // A tiny file needs no whole window.
  input.skip(bracket + 1);

  Stream stream(input, sink, end, needed_bytes);
  {
    std::vector<std::jthread> threads(is_small ? 0 : std::min(usable_cores(), most_readers) - 1);
    for (std::jthread& thread : threads) thread = std::jthread([&] { stream.work(); });
    stream.work();
  }
  if (stream.failure) std::rethrow_exception(stream.failure);
  return end;
}

}  // namespace opscope
