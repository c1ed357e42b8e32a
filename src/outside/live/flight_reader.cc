#include "outside/live/flight_reader.h"

#include <map>
#include <set>
#include <unordered_set>

#include "common/base/files.h"
#include "common/base/units.h"
#include "common/base/wire.h"
#include "common/tracefile/definitions.h"
#include "common/tracefile/device_records.h"
#include "outside/live/chunks.h"
#include "outside/live/flight_format.h"

namespace opscope::flight {
namespace {

using tracefile::ChunkHeader;
using tracefile::ChunkKind;
using tracefile::Span;
using tracefile::still_open;

// Where a chunk comes from, which tells whether the history has counted it.
enum class Origin : uint8_t { counted, uncounted, tail };

struct StoredLane {
  ChunkHeader header{};
  std::vector<Span> spans;
  std::vector<Span> tail;
  std::unordered_set<uint64_t> counted_runs;  // their starts
  bool makes_runs = false;
};

uint64_t end_of(const Span& span) { return tracefile::end_of(span.start, span.duration); }

// Sorts spans as they nest, and removes copies. An open copy of a span that has ended sorts last, and goes too.
void sort_and_unite(std::vector<Span>& spans) {
  const auto order = [](const Span& span) { return std::tuple(span.start, ~(span.duration + 1), span.site); };
  if (!std::ranges::is_sorted(spans, {}, order)) std::ranges::stable_sort(spans, {}, order);
  const auto copies = std::ranges::unique(spans, [](const Span& a, const Span& b) {
    return a.start == b.start && a.site == b.site && (a.duration == b.duration || b.duration == still_open);
  });
  spans.erase(copies.begin(), copies.end());
}

class Assembler {
 public:
  Assembler(const tracefile::Header& header, State state) : header_(header), state_(std::move(state)) {
    add_records(state_.records);
    state_.history.for_each_kept([&](KeptRun& run) { kept_chunks_ += std::exchange(run.chunks, {}); });
    add_chunks(kept_chunks_, [](size_t) { return Origin::counted; });
  }

  void add_slot(uint64_t slot, std::string_view bytes) {
    add_chunks(bytes, [&](size_t offset) {
      const bool is_counted = std::pair(slot, uint64_t{offset}) < std::pair(state_.counted_slot, state_.counted_bytes);
      return is_counted ? Origin::counted : Origin::uncounted;
    });
  }

  void add_tail(std::string_view bytes) {
    add_chunks(bytes, [](size_t) { return Origin::tail; });
  }

  std::string finish() && {
    for (auto& [id, lane] : lanes_) count_runs(lane);
    const uint64_t window_began = window_start();
    bool is_trimmed = evicted_before() > 1 || header_.resumed != 0;
    for (auto& [id, lane] : lanes_) is_trimmed |= trim(lane, window_began);
    return write(is_trimmed ? std::optional(window_began) : std::nullopt);
  }

 private:
  void add_records(std::string_view body, bool is_tail = false) {
    for (const tracefile::Record& record : tracefile::records_in(body)) {
      const uint64_t key = tracefile::definition_key(record);
      if (key != 0 && definitions_.try_emplace(key, record.payload).second && record.type == Site::record_type &&
          wire::decode<Site>(record.payload).value_or(Site()).role != Role::work)
        run_sites_.insert(static_cast<uint32_t>(key));
      // The spool has the first Recording and Machine, which the state has too or has replaced.
      if (is_tail && (record.type == Recording::record_type || record.type == Machine::record_type)) continue;
      if (key == 0 && seen_records_.emplace(record.type, record.payload).second) records_.push_back(record);
      if (record.type == RunFailure::record_type)
        wire::decode<RunFailure>(record.payload).map([&](RunFailure run) { failures_.emplace(run.thread, run.start); });
    }
  }

  void add_chunks(std::string_view bytes, auto origin_at) {
    for_each_chunk(bytes, [&](const ChunkHeader& chunk, std::string_view body, size_t offset) {
      if (chunk.calibration.ticks > header_.calibration[1].ticks) header_.calibration[1] = chunk.calibration;
      const Origin origin = origin_at(offset);
      if (chunk.kind == ChunkKind::records) add_records(body, origin == Origin::tail);
      if (chunk.kind != ChunkKind::spans) return;
      StoredLane& lane = lanes_.try_emplace(chunk.lane, chunk).first->second;
      const uint64_t evicted_until = state_.history.evictions.until(chunk.lane);
      for (const Span& span : spans_in(body)) {
        // The spool may still have spans that the ring has evicted.
        if (origin == Origin::tail && end_of(span) <= evicted_until) continue;
        (origin == Origin::tail ? lane.tail : lane.spans).push_back(span);
        if (origin == Origin::uncounted) ++state_.history.spans;
        if (origin == Origin::counted && run_sites_.contains(span.site)) lane.counted_runs.insert(span.start);
      }
    });
  }

  // Joins the lane's tail to it, and adds the runs that are new to the history.
  void count_runs(StoredLane& lane) {
    sort_and_unite(lane.spans);
    state_.history.spans -= std::ssize(lane.spans);
    lane.spans.insert(lane.spans.end(), lane.tail.begin(), lane.tail.end());
    sort_and_unite(lane.spans);
    state_.history.spans += std::ssize(lane.spans);

    const uint64_t latest_end = latest_plausible_end(header_);
    uint64_t outer_end = 0;
    for (const Span& span : lane.spans) {
      if (end_of(span) <= latest_end) newest_end_ = std::max(newest_end_, end_of(span));
      if (end_of(span) <= outer_end || !run_sites_.contains(span.site)) continue;
      outer_end = end_of(span);
      lane.makes_runs = true;
      if (span.duration == still_open) continue;
      run_extents_.push_back({span.start, outer_end});
      if (!lane.counted_runs.contains(span.start))
        state_.history.add({lane.header.lane, lane.header.process, span.site, span.start, span.duration},
                           failures_.contains({lane.header.thread, span.start}), header_);
    }
  }

  // No run that began at this time or later has lost a span.
  uint64_t evicted_before() const {
    return std::max(state_.history.evictions.latest_start, state_.history.evictions.others_until) + 1;
  }

  // The window ends with the newest span. It takes in the runs that end in it, if the ring still has them whole.
  uint64_t window_start() const {
    const uint64_t window = tracefile::ticks_in(state_.window_ns, header_);
    const uint64_t asked = newest_end_ > window ? newest_end_ - window : 0;
    uint64_t start = asked;
    for (const tracefile::Extent run : run_extents_) {
      if (run.end >= asked) start = std::min(start, run.begin);
    }
    return std::max({start, evicted_before(), header_.resumed});
  }

  // Removes the spans before the window that belong to none of the slowest runs. Returns whether any are that early.
  bool trim(StoredLane& lane, uint64_t window_began) const {
    // A run that was evicted may have gone on into the window.
    const uint64_t whole_from = std::max(window_began, state_.history.evictions.until(lane.header.lane) + 1);
    const auto earlier = std::ranges::lower_bound(lane.spans, whole_from, {}, &Span::start) - lane.spans.begin();
    std::vector<bool> is_kept(earlier);
    for (const ModelHistory& model : state_.history.models) {
      for (const KeptRun& run : model.slowest) {
        if (run.lane != lane.header.lane && (lane.makes_runs || run.process != lane.header.process)) continue;
        auto at = std::ranges::lower_bound(lane.spans, run.start, {}, &Span::start) - lane.spans.begin();
        for (; at < earlier && lane.spans[at].start < run.end(); ++at) is_kept[at] = true;
      }
    }
    // The rest of a run that began before the window is no longer whole, so it goes as well.
    uint64_t partial_until = 0;
    std::erase_if(lane.spans, [&](const Span& span) {
      const auto at = &span - lane.spans.data();
      if (span.duration == still_open || (at < earlier && is_kept[at])) return false;
      if (at < earlier && run_sites_.contains(span.site)) partial_until = std::max(partial_until, end_of(span));
      return at < earlier || span.start < partial_until;
    });
    return earlier != 0;
  }

  Lifetime lifetime(uint64_t window_began, const tracefile::Renumbered& renumbered) const {
    const tracefile::TickConverter to_ns = tracefile::converter_of(header_);
    const uint64_t ended = std::max(newest_end_, window_began);
    Lifetime life{.duration_ns = between_ns(to_ns, header_.calibration[0].ticks, ended),
                  .window_ns = between_ns(to_ns, std::max(window_began, header_.calibration[0].ticks), ended),
                  .window_began_ns = to_ns(window_began),
                  .spans = state_.history.spans};
    Histogram all;
    int64_t failed_runs = 0;
    for (const ModelHistory& model : state_.history.models) {
      all.add(model.durations);
      failed_runs += model.failed_runs;
      if (const uint32_t site = renumbered.site(model.site); site != 0)
        life.models.emplace_back(summarise(model.durations, model.failed_runs, to_ns)).site = site;
    }
    life.all = summarise(all, failed_runs, to_ns);
    return life;
  }

  tracefile::Renumbered renumber() const {
    std::set<uint32_t> sites;
    std::set<uint32_t> shapes;
    for (const auto& [key, payload] : definitions_) {
      if (key >> 32 != ModelFile::record_type)
        (key >> 32 == Site::record_type ? sites : shapes).insert(static_cast<uint32_t>(key));
    }
    return {definitions_, std::move(sites), shapes};
  }

  std::string write(std::optional<uint64_t> window_began) {
    const tracefile::Renumbered renumbered = renumber();
    std::string records;
    const auto append = [&]<class T>(const T& record) {
      tracefile::append_record(records, T::record_type, wire::encode(record));
    };
    renumbered.for_each_record(append);
    const int64_t window_began_ns = window_began ? tracefile::converter_of(header_)(*window_began) : 0;
    if (window_began) append(lifetime(*window_began, renumbered));
    for (const tracefile::Record& record : records_) {
      if (record.type != DeviceEvent::record_type) {
        tracefile::append_record(records, record.type, record.payload);
      } else if (auto event = wire::decode<DeviceEvent>(record.payload)) {
        if (event->times.called != 0 && event->times.called < window_began_ns) continue;
        std::tie(event->site, event->shapes) =
            std::pair(renumbered.site(event->site), renumbered.shapes(event->shapes));
        append(*event);
      }
    }

    std::string trace(tracefile::header_bytes, '\0');
    trace += tracefile::make_chunk({.kind = ChunkKind::records}, records);
    constexpr size_t spans_per_chunk = 1 << 16;
    for (auto& [id, lane] : lanes_) {
      std::vector<Span> spans = std::move(lane.spans);
      const size_t stored = spans.size();
      renumbered.apply_to(spans);
      header_.dropped += stored - spans.size();
      for (size_t done = 0; done < spans.size(); done += spans_per_chunk) {
        const auto part = std::span(spans).subspan(done, std::min(spans_per_chunk, spans.size() - done));
        trace += tracefile::make_chunk(lane.header, bytes_of(part));
      }
    }
    header_.version = tracefile::format_version;
    header_.end = header_.capacity = trace.size();
    header_.resumed = 0;
    header_.spool = {};
    return trace.replace(0, sizeof header_, bytes_of(header_));
  }

  tracefile::Header header_;
  State state_;
  std::string kept_chunks_;
  tracefile::Definitions definitions_;
  std::unordered_set<uint32_t> run_sites_;
  std::vector<tracefile::Record> records_;  // all that are no definitions, in the order found and without copies
  std::set<std::pair<uint32_t, std::string_view>> seen_records_;
  std::set<std::pair<uint32_t, uint64_t>> failures_;  // the thread and the start of each failed run
  std::map<uint32_t, StoredLane> lanes_;
  std::vector<tracefile::Extent> run_extents_;
  uint64_t newest_end_ = 0;
};

}  // namespace

bool is_flight_recording(std::string_view bytes) {
  return tracefile::is_trace(bytes) &&
         bytes.substr(offsetof(tracefile::Header, version))
             .starts_with(
                 std::string_view(reinterpret_cast<const char*>(&tracefile::flight_version), sizeof(uint32_t)));
}

Result<std::string> to_trace(std::string_view recording, std::string_view tail) {
  const auto damaged = [] {
    return fail(ErrorId::bad_profile, "the flight recording is cut or damaged", "copy or record it again");
  };
  if (recording.size() < slots_offset) return damaged();
  tracefile::Header header{};
  Index index{};
  std::memcpy(&header, recording.data(), sizeof header);
  std::memcpy(&index, &recording[index_offset], sizeof index);
  const auto part = [&](uint64_t offset, uint64_t size) {
    const bool is_there = size <= index.slot_bytes && offset <= recording.size() && size <= recording.size() - offset;
    return is_there || size == 0 ? std::optional(size == 0 ? "" : recording.substr(offset, size)) : std::nullopt;
  };
  const auto encoded = part(index.state_offset(), index.state_bytes);
  auto state = wire::decode<State>(encoded.value_or(""));
  if (!encoded || !state || !is_sound(state->history) || index.newest - index.oldest >= ring_slots) return damaged();

  // A run is stored up to half a second before the last of its spans. Without the spool, those are missing.
  if (header.finished == 0 && header.stopped == 0 && tail.empty())
    header.stopped = header.calibration[1].ticks - tracefile::ticks_in(500 * millisecond_ns, header);

  Assembler assembler(header, std::move(*state));
  for (uint64_t slot = index.oldest; slot != index.newest + 1; ++slot) {
    const auto bytes = part(index.offset_of(slot), index.used(slot));
    if (!bytes) return damaged();
    assembler.add_slot(slot, *bytes);
  }
  assembler.add_tail(tail);
  return std::move(assembler).finish();
}

}  // namespace opscope::flight
