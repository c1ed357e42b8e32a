#include "outside/formats/onnxruntime_profile.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/wire.h"
#include "common/graph/kinds.h"
#include "outside/formats/json_events.h"

namespace opscope {
namespace {

using Json = simdjson::simdjson_result<simdjson::dom::element>;

std::string_view text(const Json& json) {
  std::string_view value;
  return json.get(value) == simdjson::SUCCESS ? value : std::string_view();
}

std::optional<int64_t> microseconds_as_ns(const Json& json) {
  int64_t whole = 0;
  if (json.get(whole) == simdjson::SUCCESS && whole >= 0 && whole < latest_time_ns / 2000) return whole * 1000;
  double value = 0;  // a tool that rewrote the file may have made it 12.0 or "12"
  if (json.get(value) != simdjson::SUCCESS) value = parse_number<double>(text(json)).value_or(-1);
  return value >= 0 && value < 1e15 ? std::optional<int64_t>(std::llround(value * 1000)) : std::nullopt;
}

uint32_t id(const Json& json) {
  int64_t value = 0;
  return json.get(value) == simdjson::SUCCESS ? static_cast<uint32_t>(value) : 0;
}

// [{"float": [1, 3]}, …]
std::vector<Tensor> tensors(const Json& json) {
  std::vector<Tensor> result;
  simdjson::dom::array list;
  if (json.get(list) != simdjson::SUCCESS) return result;
  for (const simdjson::dom::element item : list) {
    Tensor& tensor = result.emplace_back();
    simdjson::dom::object object;
    simdjson::dom::array dims;
    if (item.get(object) != simdjson::SUCCESS || object.size() != 1 ||
        object.begin().value().get(dims) != simdjson::SUCCESS)
      continue;
    tensor.type = element_type_from_onnx(object.begin().key());
    for (const simdjson::dom::element dim : dims) {
      if (dim.get(tensor.dims.emplace_back()) != simdjson::SUCCESS) tensor.dims.back() = -1;
    }
  }
  return result;
}

class Importer {
 public:
  bool add_event(std::string_view json) {
    const Json event = parser_.parse(json.data(), json.size());
    if (event.error() != simdjson::SUCCESS) return false;

    const std::string_view name = text(event["name"]);
    constexpr std::string_view suffix = "_kernel_time";
    const bool is_node = name.ends_with(suffix);
    const bool is_load = name.starts_with("model_loading") || name == "session_initialization";
    if (!is_node && (text(event["cat"]) == "Node" || (!is_load && name != "model_run"))) return true;

    const auto start = microseconds_as_ns(event["ts"]);
    const auto duration = microseconds_as_ns(event["dur"]);
    if (!start || !duration) return false;
    if (is_node) {
      const Json arguments = event["args"];
      const std::pair thread{id(event["pid"]), id(event["tid"])};
      Lane& lane = lanes_.try_emplace(thread, Lane{thread.first, thread.second}).first->second;
      lane.add(*start, *duration, node_of(name.substr(0, name.size() - suffix.size()), arguments),
               shapes_of(arguments));
    } else if (name == "model_run") {
      trace_.runs.push_back({*start, *start + *duration});
    } else {
      trace_.load_ns = std::min(trace_.load_ns.value_or(0) + *duration, latest_time_ns);
    }
    return true;
  }

  Trace finish() && {
    for (auto& [thread, lane] : lanes_) {
      // The file is in order of completion, so of two events with equal times the later is the outer.
      std::ranges::reverse(lane.start_ns);
      std::ranges::reverse(lane.duration_ns);
      std::ranges::reverse(lane.site);
      std::ranges::reverse(lane.shapes);
      trace_.lanes.push_back(std::move(lane));
    }
    put_in_order(trace_);
    for (Lane& lane : trace_.lanes) assign_sites(lane);
    if (trace_.runs.size() > 1) trace_.runs[0].warm_up = true;
    return std::move(trace_);
  }

 private:
  uint32_t node_of(std::string_view name, const Json& arguments) {
    const std::string_view type = text(arguments["op_name"]);
    key_.assign(name).append(1, '\0').append(type).append(1, '\0').append(text(arguments["node_index"]));
    const auto [entry, added] = node_ids_.try_emplace(key_, static_cast<uint32_t>(nodes_.size()));
    if (added) nodes_.push_back({.name = std::string(name), .type = std::string(type)});
    return entry->second;
  }

  uint32_t shapes_of(const Json& arguments) {
    Shapes shapes{0, tensors(arguments["input_type_shape"]), tensors(arguments["output_type_shape"])};
    const auto [entry, added] =
        shapes_ids_.try_emplace(wire::encode(shapes), static_cast<uint32_t>(trace_.shapes.size()));
    if (added) {
      shapes.id = entry->second;
      trace_.shapes.push_back(std::move(shapes));
    }
    return entry->second;
  }

  // Names and indices repeat across bodies, so a site is a node together with what encloses it.
  void assign_sites(Lane& lane) {
    std::vector<size_t> enclosing;
    for (size_t i = 0; i < lane.size(); ++i) {
      // A last child of no length starts as its parent ends. The next node starts later, because
      // the profiler takes microseconds to write the parent down.
      const auto is_inside = [&](size_t outer) {
        const int64_t end = lane.start_ns[outer] + lane.duration_ns[outer];
        return lane.start_ns[i] < end || (lane.start_ns[i] == end && lane.duration_ns[i] == 0);
      };
      while (!enclosing.empty() && !is_inside(enclosing.back())) enclosing.pop_back();
      const uint32_t parent = enclosing.empty() ? 0 : lane.site[enclosing.back()];
      const Site& node = nodes_[lane.site[i]];
      const auto [entry, added] =
          site_ids_.try_emplace({parent, lane.site[i]}, static_cast<uint32_t>(trace_.sites.size()));
      if (added) trace_.sites.push_back({.id = entry->second, .name = node.name, .type = node.type, .parent = parent});
      lane.site[i] = entry->second;
      if (kind_of_type(node.type) == Kind::control) enclosing.push_back(i);
    }
  }

  simdjson::dom::parser parser_;
  Trace trace_;
  std::map<std::pair<uint32_t, uint32_t>, Lane> lanes_;  // their `site` holds nodes until assign_sites
  std::vector<Site> nodes_;
  std::string key_;
  std::unordered_map<std::string, uint32_t> node_ids_;
  std::unordered_map<std::string, uint32_t> shapes_ids_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> site_ids_;
};

}  // namespace

bool is_onnxruntime_profile(std::string_view bytes) {
  const std::string_view head = json_array_start(bytes).substr(0, size_t{1} << 16);
  return contains(head, "\"session_initialization\"") || contains(head, "\"model_run\"") ||
         contains(head, "_kernel_time\"");
}

Result<Trace> import_onnxruntime_profile(std::string_view bytes) {
  Importer importer;
  const JsonEventsEnd end =
      for_each_json_event(json_array_start(bytes), [&](std::string_view event) { return importer.add_event(event); });
  Trace trace = std::move(importer).finish();
  trace.source.complete = end.closed;
  trace.source.invalid = end.invalid;
  return trace;
}

}  // namespace opscope
