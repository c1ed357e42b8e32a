// The tool that wrote an event is recognised from the event itself, by its category and arguments. So an excerpt of a
// trace, or a merge of several traces, can be read too.

#include "outside/import/chrome/chrome_trace.h"

#include "common/base/text.h"
#include "outside/import/base/guesses.h"
#include "outside/import/chrome/asynchronous_lanes.h"
#include "outside/import/chrome/event_stream.h"
#include "outside/import/chrome/exported_events.h"
#include "outside/import/chrome/glow.h"
#include "outside/import/chrome/kineto.h"
#include "outside/import/chrome/tensorflow_timeline.h"
#include "outside/import/chrome/thread_ids.h"
#include "outside/import/chrome/torch_memory.h"
#include "outside/import/chrome/torch_modules.h"

namespace opscope {
namespace {

class ChromeImporter : public EventSink {
 public:
  uint32_t describe(const json::Value& event) override {
    const std::string_view phase = json::text(event["ph"]);
    Meaning meaning{.phase = phase.empty() ? '\0' : phase[0]};
    if (exported_.has_outline()) {
      exported_.describe(event, meaning, builder_);
    } else if (!glow_.describe(event, meaning, builder_) && meaning.phase != 'I') {
      meaning.lane = ids_.lane_of(event, builder_);
      if (!tensorflow_.describe(event, meaning, builder_) && !kineto_.describe(event, meaning, builder_))
        describe_generic(event, meaning);
      if (meaning.use == Use::undecided)
        undecided_descriptions_.emplace_back(meanings_.size(), simdjson::minify(event.value_unsafe()));
    }
    meanings_.push_back(meaning);
    return static_cast<uint32_t>(meanings_.size() - 1);
  }

  void add(std::span<const TimedEvent> events) override {
    for (const TimedEvent& event : events) {
      const Meaning& meaning = meanings_[event.description];
      if (meaning.use == Use::ignored) continue;
      if (meaning.use == Use::glow) {
        glow_.add(meaning, event);
      } else if (meaning.phase != 'X' && meaning.phase != 'x') {
        begins_and_ends_.push_back(event);
      } else if (meaning.use == Use::undecided) {
        undecided_.push_back(event);
      } else if (event.start_ns == 0 && !exported_.has_outline()) {
        at_zero_.push_back(event);
      } else {
        add_span(meaning, event);
      }
    }
  }

  void add_untimed(const json::Value& event) override {
    const std::string_view phase = json::text(event["ph"]);
    const std::string_view name = json::text(event["name"]);
    if (phase == "M" && exported_.take_outline(event, builder_)) return;
    if (exported_.has_outline()) return;
    if (phase == "C") return add_counters(event);
    if (phase == "i") return name == "[memory]" ? add_memory(event) : void();
    if (phase != "M") return kineto_.add_counter_range(event, builder_.trace);
    if (name == "process_name") tensorflow_.name_process(ids_.id_of(event["pid"]), json::text(event["args"]["name"]));
    if (name != "thread_name") return;
    const uint32_t lane = ids_.lane_of(event, builder_);
    builder_.trace.lanes[lane].name = json::text(event["args"]["name"]);
  }

  Trace finish(const StreamEnd& end) && {
    settle_undecided_events(end.surrounding_text);
    pair_begins_with_ends();
    glow_.finish(builder_);
    add_events_at_time_zero();
    Trace& trace = builder_.trace;
    kineto_.finish(end.surrounding_text, trace);
    if (!exported_.has_outline()) trace.allocations = std::move(memory_).finish();
    if (kineto_.was_seen()) place_in_modules(builder_);
    trace.source.format = kineto_.was_seen() ? "pytorch" : (glow_.was_seen() ? "glow" : "chrome");
    if (!exported_.has_outline()) trace.source.runtime = kineto_.was_seen() ? "pytorch" : guess_runtime(trace);
    if (tensorflow_.was_seen() && !kineto_.was_seen()) {
      trace.source.runtime = "tensorflow";
      tensorflow_.finish(trace);
    }
    // Chrome's format allows a bare array to have no closing bracket.
    trace.source.complete = trace.source.complete && (end.is_closed || (end.is_bare && !end.is_cut));
    trace.source.invalid += end.invalid;
    return std::move(trace);
  }

 private:
  static bool is_asynchronous(const Meaning& meaning) { return meaning.phase == 'b' || meaning.phase == 'e'; }

  // Asynchronous events often measure waiting and need not nest, so they become scopes on lanes of their own.
  void describe_generic(const json::Value& event, Meaning& meaning) {
    const std::string_view name = json::text(event["name"]);
    std::string_view type = name;
    for (const char* key : {"type", "kind"}) {
      if (const std::string_view given = json::text(event["args"][key]); !given.empty()) type = given;
    }
    meaning.use = Use::span;
    meaning.site = builder_.site(is_asynchronous(meaning) ? Level::scope : Level::op, name, type, guessed_from_type);
    if (!is_asynchronous(meaning)) return;
    meaning.has_global_id = event["args"]["global"].error() == simdjson::SUCCESS;
    if (const std::string_view category = json::text(event["cat"]); !category.empty())
      meaning.category = categories_.try_emplace(std::string(category), categories_.size() + 1).first->second;
  }

  // A category such as "kernel" or "runtime" has Kineto's meaning only if the rest of the file is PyTorch's or Glow's.
  void settle_undecided_events(std::string_view surrounding_text) {
    const bool is_kinetos = kineto_.wrote_file(surrounding_text) || glow_.was_seen();
    simdjson::dom::parser parser;
    for (const auto& [description, text] : undecided_descriptions_) {
      const json::Value event = parser.parse(text);
      Meaning& meaning = meanings_[description];
      is_kinetos ? kineto_.describe_undecided(event, meaning, builder_) : describe_generic(event, meaning);
    }
    add(std::exchange(undecided_, {}));
  }

  void add_span(const Meaning& meaning, const TimedEvent& event) {
    if (meaning.use == Use::run) return builder_.add_run(meaning.lane, event.start_ns, event.duration_ns);
    const bool added = builder_.add(meaning.lane, event.start_ns, event.duration_ns, meaning.site, meaning.shapes,
                                    meaning.is_linked ? event.link : 0, meaning.threads);
    if (Lane& lane = builder_.trace.lanes[meaning.lane]; added && lane.device)
      lane.launches.back().queued_ns = event.queued_ns;
  }

  // Returns the begin event that `end` closes, which is normally the latest open one. Events with equal timestamps may
  // be in any order in the file, so among those, a begin event with the same name as `end` is preferred.
  std::vector<TimedEvent*>::iterator matching_begin(const TimedEvent& end, std::vector<TimedEvent*>& open) const {
    constexpr ptrdiff_t most_ties = 64;
    const auto name_of = [&](const TimedEvent& event) -> const std::string& {
      return builder_.trace.sites[meanings_[event.description].site].name;
    };
    for (auto at = open.end() - 1; open.end() - at <= most_ties; --at) {
      if (name_of(**at) == name_of(end)) return at;
      if (at == open.begin() || ((*at)->start_ns != end.start_ns && (*at)->start_ns != at[-1]->start_ns)) break;
    }
    return open.end() - 1;
  }

  AsynchronousKey key_of(const TimedEvent& event) const {
    const Meaning& meaning = meanings_[event.description];
    return {meaning.has_global_id ? 0 : builder_.trace.lanes[meaning.lane].process, event.link, meaning.category};
  }

  using OpenByKey = std::map<AsynchronousKey, std::vector<TimedEvent*>>;

  // Returns the open begin events with the key of `event`. An end event without a category matches any category.
  std::vector<TimedEvent*>& open_with_key_of(const TimedEvent& event, OpenByKey& open) const {
    const AsynchronousKey key = key_of(event);
    if (key.category == 0 && meanings_[event.description].phase == 'e') {
      for (auto at = open.lower_bound(key);
           at != open.end() && at->first.process == key.process && at->first.id == key.id; ++at) {
        if (!at->second.empty()) return at->second;
      }
    }
    return open[key];
  }

  // An end event closes the latest open begin event of its thread. An asynchronous one closes the latest with its
  // category, scope and id.
  void pair_begins_with_ends() {
    std::ranges::stable_sort(begins_and_ends_, {}, &TimedEvent::start_ns);
    std::map<uint32_t, std::vector<TimedEvent*>> open_by_lane;
    OpenByKey open_by_key;
    for (TimedEvent& event : begins_and_ends_) {
      const Meaning& meaning = meanings_[event.description];
      auto& open = is_asynchronous(meaning) ? open_with_key_of(event, open_by_key) : open_by_lane[meaning.lane];
      event.duration_ns = unknown_time;
      if (meaning.phase == 'B' || meaning.phase == 'b') {
        open.push_back(&event);
      } else if (open.empty()) {
        ++builder_.trace.source.invalid;
      } else {
        const auto closed = matching_begin(event, open);
        (*closed)->duration_ns = event.start_ns - (*closed)->start_ns;
        open.erase(closed);
      }
    }
    AsynchronousLanes asynchronous;
    for (const TimedEvent& event : begins_and_ends_) {
      Meaning meaning = meanings_[event.description];
      if (event.duration_ns != unknown_time) {
        if (is_asynchronous(meaning))
          meaning.lane = asynchronous.lane_for(key_of(event), builder_.trace.lanes[meaning.lane].process,
                                               event.start_ns, event.start_ns + event.duration_ns, builder_);
        add_span(meaning, event);
      } else if (meaning.phase == 'B' || meaning.phase == 'b') {
        builder_.trace.source.open.push_back(builder_.trace.sites[meaning.site].name);
      }
    }
  }

  // GPU drivers write time 0 when they have no timestamp. An event at time 0 is therefore invalid if all other events
  // start more than an hour after it ends.
  void add_events_at_time_zero() {
    int64_t earliest = latest_time_ns;
    for (const Lane& lane : builder_.trace.lanes) {
      if (!at_zero_.empty() && lane.size() != 0) earliest = std::min(earliest, std::ranges::min(lane.start_ns));
    }
    for (const TimedEvent& event : at_zero_) {
      const bool is_unknown = earliest != latest_time_ns && earliest - event.duration_ns > 3600 * second_ns;
      is_unknown ? void(++builder_.trace.source.invalid) : add_span(meanings_[event.description], event);
    }
  }

  void add_memory(const json::Value& event) {
    if (!memory_.add(event, ids_.id_of(event["pid"]), ids_.id_of(event["tid"]))) ++builder_.trace.source.invalid;
  }

  void add_counters(const json::Value& event) {
    const double ns = json::number(event["ts"]).value_or(-1) * 1000;
    if (ns < 0 || ns >= static_cast<double>(latest_time_ns)) return void(++builder_.trace.source.invalid);
    for (const auto& [series, value] : json::members(event["args"])) {
      const std::pair key(ids_.id_of(event["pid"]), fmt::format("{} {}", json::text(event["name"]), series));
      auto& tracks = builder_.trace.counter_tracks;
      const auto [entry, added] = counter_indices_.try_emplace(key, tracks.size());
      if (added) tracks.push_back({key.first, key.second});
      if (const auto number = json::number(value)) tracks[entry->second].points.push_back({std::llround(ns), *number});
    }
  }

  TraceBuilder builder_;
  KinetoEvents kineto_;
  TorchMemoryEvents memory_;
  GlowEvents glow_;
  TensorFlowEvents tensorflow_;
  ExportedEvents exported_;
  ThreadIds ids_;
  std::vector<Meaning> meanings_;
  std::vector<TimedEvent> begins_and_ends_;
  std::vector<TimedEvent> at_zero_;
  std::vector<TimedEvent> undecided_;
  std::vector<std::pair<size_t, std::string>> undecided_descriptions_;  // each with its index in meanings_
  std::map<std::string, uint32_t> categories_;
  std::map<std::pair<uint32_t, std::string>, size_t> counter_indices_;
};

}  // namespace

bool is_chrome_trace(std::string_view head) { return find_events(head) != std::string_view::npos; }

Result<Trace> import_chrome_trace(Input& input) {
  ChromeImporter importer;
  const StreamEnd end = read_events(input, importer);
  return std::move(importer).finish(end);
}

}  // namespace opscope
