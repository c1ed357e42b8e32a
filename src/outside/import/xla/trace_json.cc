#include "outside/import/xla/trace_json.h"

#include "common/base/text.h"
#include "outside/import/base/json_fields.h"
#include "outside/import/base/json_text.h"
#include "outside/import/xla/assemble.h"

namespace opscope {
namespace xla {
namespace {

// The profiler writes only this many events to the file, by default, and says nothing of the rest.
constexpr int64_t most_written_events = 1'000'000;

std::string_view events_in(std::string_view text) {
  const size_t bracket = find_json_array(text, "traceEvents");
  return bracket == std::string_view::npos ? std::string_view() : text.substr(bracket + 1);
}

// A process is a plane, and a thread is one of its lines. Their names come before the events.
class JsonReader {
 public:
  bool read(std::string_view text) {
    const json::Value event = parser_.parse(text.data(), text.size());
    if (event.error() != simdjson::SUCCESS) return false;
    const std::string_view phase = json::text(event["ph"]);
    const std::string_view name = json::text(event["name"]);
    const Line line(json::integer(event["pid"]).value_or(0), json::integer(event["tid"]).value_or(0));
    if (phase == "M" && name == "process_name") planes_[line.first] = json::text(event["args"]["name"]);
    if (phase == "M" && name == "thread_name") line_names_[line] = json::text(event["args"]["name"]);
    if (phase != "X") return true;
    ++spans;
    const auto start_ns = time_of(event["ts"]);
    const auto duration_ns = time_of(event["dur"]);
    if (!start_ns || !duration_ns) return false;
    EventStats stats;
    for (const auto& [key, value] : json::members(event["args"]))
      stats.set(key, json::text(value), value.is_number() ? json::integer(value) : std::nullopt);
    if (const auto lane = lane_of(line)) events.add(*lane, *start_ns, *duration_ns, name, stats);
    return true;
  }

  Events events;
  int64_t spans = 0;

 private:
  using Line = std::pair<int64_t, int64_t>;

  // The times count from the profile's start, so a double holds them to the nanosecond.
  static std::optional<int64_t> time_of(const json::Value& microseconds) {
    const double ns = json::number(microseconds).value_or(-1) * 1000;
    return ns >= 0 && ns < static_cast<double>(latest_time_ns) ? std::optional<int64_t>(std::llround(ns))
                                                               : std::nullopt;
  }

  std::optional<uint32_t> lane_of(Line line) {
    const auto [known, added] = lanes_.try_emplace(line);
    const std::string_view plane = planes_.try_emplace(line.first, "/host:CPU").first->second;
    if (added) known->second = events.lane_of(plane, static_cast<uint32_t>(lanes_.size()), line_names_[line]);
    return known->second;
  }

  simdjson::dom::parser parser_;
  std::map<int64_t, std::string> planes_;
  std::map<Line, std::string> line_names_;
  std::map<Line, std::optional<uint32_t>> lanes_;
};

}  // namespace
}  // namespace xla

// The first events name the planes. TensorFlow's older timelines have names such as "/host:CPU Compute" instead.
bool is_xspace_json(std::string_view head) {
  const std::string_view events = xla::events_in(head);
  for (size_t at = events.find("\"/host:CPU\""); at != std::string_view::npos;
       at = events.find("\"/host:CPU\"", at + 1)) {
    constexpr size_t near = 200;
    if (contains(events.substr(at - std::min(at, near), 2 * near), "\"process_name\"")) return true;
  }
  return false;
}

Result<Trace> import_xspace_json(Input& input) {
  xla::JsonReader reader;
  const ObjectsEnd end = for_each_json_object(xla::events_in(TRY(input.whole())), "ph",
                                              [&](std::string_view event) { return reader.read(event); });
  Trace& trace = reader.events.builder.trace;
  trace.source.invalid += end.invalid;
  trace.source.complete = end.bracket.has_value();
  if (reader.spans == xla::most_written_events) {
    trace.notices.push_back(Warning{"event-limit",
                                    "the profiler writes only the first 1,000,000 events to this file; the .xplane.pb "
                                    "that it wrote too has them all"});
  }
  return xla::assemble(std::move(reader.events));
}

}  // namespace opscope
