#include "outside/export/tracks.h"

#include <fmt/ranges.h>

#include <map>

#include "outside/trace/heap_replay.h"

namespace opscope {
namespace {

// Returns an id for one launch call by hashing its lane, link and time. The link alone is not unique, because links
// restart after an exec. The time alone is not unique either, because some formats have only whole microseconds.
uint64_t flow_of(size_t lane, uint32_t link, int64_t called_ns) {
  uint64_t hash = 0;
  for (const uint64_t part : {uint64_t{lane}, uint64_t{link}, static_cast<uint64_t>(called_ns)}) {
    hash = (hash + part) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return hash >> 11 | 1;  // nonzero and at most 53 bits, so that JavaScript can hold it exactly
}

uint64_t flow_of(const Launch& launch) { return flow_of(launch.lane, launch.link, launch.called_ns); }

class Layout {
 public:
  Layout(const Trace& trace, const Viewer& viewer) : trace_(trace), viewer_(viewer), names_(display_names(trace)) {
    for (const Lane& lane : trace.lanes) {
      for (size_t i = 0; i < lane.launches.size(); ++i) {
        if (has_flow(lane, i)) flows_.push_back(flow_of(lane.launches[i]));
      }
    }
    std::ranges::sort(flows_);
    branches_placed_.resize(flows_.size());
  }

  void add_runs() {
    std::map<std::pair<uint32_t, uint32_t>, std::vector<const Run*>> by_thread;
    for (const Run& run : trace_.runs) by_thread[{run.process, run.thread}].push_back(&run);
    for (const auto& [thread, runs] : by_thread) {
      const uint32_t group = group_of(thread.first, std::nullopt);
      TrackSet set{group, "runs"};
      CounterTrack times{thread.first, "time of a run, ms"};
      for (const Run* run : runs) {
        const int64_t ns = run->end_ns - run->start_ns;
        place(set, {.start_ns = run->start_ns,
                    .duration_ns = ns,
                    .name = run->warm_up ? "warm-up" : "run",
                    .category = "run",
                    .is_warm_up = run->warm_up});
        times.points.push_back({run->start_ns, static_cast<double>(ns) / 1e6});
      }
      add_counter(times);
    }
  }

  void add_lane(size_t index) {
    const Lane& lane = trace_.lanes[index];
    TrackSet set{group_of(lane.process, lane.device),
                 lane.name.empty() ? fmt::format("thread {}", lane.thread) : lane.name, !lane.device};
    auto linked = lane.linked.begin();
    uint64_t last_flow = 0;
    for (size_t i = 0; i < lane.size(); ++i) {
      const Site& site = trace_.sites[lane.site[i]];
      TrackSlice slice{.start_ns = lane.start_ns[i],
                       .duration_ns = lane.duration_ns[i],
                       .site = site.id,
                       .shapes = lane.shapes[i],
                       .name = names_[site.id],
                       .category = name_of(site.level),
                       .lane = index};
      while (linked != lane.linked.end() && linked->start_ns < slice.start_ns) ++linked;
      if (lane.device) {
        const Launch& launch = lane.launches[i];
        slice.link = launch.link;
        slice.queued_ns = launch.queued_ns;
        if (has_flow(lane, i)) {
          slice.flow = flow_of(launch);
          slice.first_branch = branches_placed_[std::ranges::lower_bound(flows_, slice.flow) - flows_.begin()]++;
          slice.branches = 1;
        }
      } else if (linked != lane.linked.end() && linked->start_ns == slice.start_ns && linked->site == site.id) {
        slice.link = linked->link;
        slice.threads = linked++->threads;
        const uint64_t flow = flow_of(index, slice.link, slice.start_ns);
        if (std::exchange(last_flow, flow) != flow)
          slice.branches = static_cast<uint32_t>(std::ranges::equal_range(flows_, flow).size());
        if (slice.branches != 0) slice.flow = flow;
      }
      place(set, slice);
    }
  }

  void add_counters() {
    for (const CounterTrack& counter : trace_.counter_tracks) add_counter(counter);
    for (size_t i = 0; i < trace_.counters.names.size(); ++i) {
      CounterTrack counter{trace_.lanes.empty() ? 0 : trace_.lanes[0].process, trace_.counters.names[i] + " in a call"};
      for (const CallCounts& call : trace_.counts)
        counter.points.push_back({static_cast<int64_t>(call.time), static_cast<double>(call.counts[i])});
      add_counter(counter);
    }
  }

  void add_memory() {
    const auto add_levels = [&](uint32_t process, std::string name, const std::vector<MemoryLevel>& levels) {
      CounterTrack counter{process, std::move(name)};
      for (const MemoryLevel& level : levels)
        counter.points.push_back({level.time_ns, static_cast<double>(level.bytes)});
      add_counter(counter);
    };
    for (const ResidentMemory& resident : trace_.recording ? trace_.recording->resident : std::vector<ResidentMemory>())
      add_levels(resident.process, "resident memory, bytes", resident.levels);
    for (const auto& [process, logs] : logs_by_process(trace_))
      add_levels(process, "heap, bytes", replay_heap(trace_, logs));
  }

  void add_samples() {
    for (const SampledThread& thread : trace_.code->threads) {
      for (const auto& [kind, samples] : {std::pair("code", &thread.native), {"Python", &thread.python}}) {
        if (samples->empty()) continue;
        const uint32_t group = group_of(thread.process, std::nullopt);
        viewer_.add_samples({++tracks_, group, fmt::format("{} of thread {}", kind, thread.thread)}, *samples);
      }
    }
  }

 private:
  // The tracks of one lane. Each has an id, and the end times of the slices that are open on it.
  struct TrackSet {
    uint32_t group;
    std::string name;
    bool nests = true;
    std::vector<std::pair<uint32_t, std::vector<int64_t>>> tracks;
  };

  static bool has_flow(const Lane& queue, size_t i) {
    return queue.launches[i].called_ns != unknown_time && queue.launches[i].called_ns < queue.start_ns[i];
  }

  uint32_t group_of(uint32_t process, std::optional<size_t> device) {
    const auto [known, added] = groups_.try_emplace({process, device}, groups_.size() + 1);
    if (!added) return known->second;
    const auto rank = std::ranges::find(trace_.ranks, process, &Rank::process);
    const std::string owner =
        rank != trace_.ranks.end() ? fmt::format("rank {}", rank->number) : fmt::format("process {}", process);
    viewer_.add_group(
        known->second,
        device ? fmt::format("{} {}, {}", trace_.devices[*device].name, trace_.devices[*device].index, owner) : owner);
    return known->second;
  }

  // Puts the slice on the first track where it nests, or on a new one. Only the newest tracks are searched, to keep the
  // time linear.
  void place(TrackSet& set, TrackSlice slice) {
    constexpr size_t most_candidates = 64;
    const int64_t end = slice.start_ns + slice.duration_ns;
    const auto recent = std::span(set.tracks).last(std::min(most_candidates, set.tracks.size()));
    const auto fitting = std::ranges::find_if(recent, [&](auto& track) {
      std::vector<int64_t>& open = track.second;
      while (!open.empty() && open.back() <= slice.start_ns) open.pop_back();
      return open.empty() || (set.nests && end <= open.back());
    });
    auto& track = fitting != recent.end() ? *fitting : set.tracks.emplace_back(++tracks_, std::vector<int64_t>());
    if (track.first > announced_tracks_) viewer_.add_track({announced_tracks_ = track.first, set.group, set.name});
    track.second.push_back(end);
    slice.track = track.first;
    slice.group = set.group;
    viewer_.add_slice(slice);
  }

  void add_counter(const CounterTrack& counter) {
    const uint32_t group = group_of(counter.process, std::nullopt);
    viewer_.add_counter({++tracks_, group, counter.name}, counter);
  }

  const Trace& trace_;
  const Viewer& viewer_;
  std::vector<std::string_view> names_;  // by site
  std::vector<uint64_t> flows_;          // sorted, with one entry for each branch
  // The number of branches placed so far for each flow. It is stored at the index of the flow's first entry in flows_.
  std::vector<uint32_t> branches_placed_;
  std::map<std::pair<uint32_t, std::optional<size_t>>, uint32_t> groups_;
  uint32_t tracks_ = 0;
  uint32_t announced_tracks_ = 0;
};

}  // namespace

Result<> lay_out(const Trace& trace, const Viewer& viewer) {
  if (trace.lanes.empty() && trace.runs.empty() && !trace.summaries.empty())
    return fail(ErrorId::bad_profile, "it has only totals, without the start times that a timeline needs",
                trace.source.format == "onednn"
                    ? "log it with ONEDNN_VERBOSE_TIMESTAMP=1 too, or export it with --to folded"
                    : "export it with --to folded");
  Layout layout(trace, viewer);
  layout.add_runs();
  for (size_t lane = 0; lane < trace.lanes.size(); ++lane) layout.add_lane(lane);
  layout.add_counters();
  layout.add_memory();
  if (trace.code && viewer.add_samples) layout.add_samples();
  return {};
}

std::string describe_shapes(const Shapes& shapes, Level level) {
  std::vector<std::string> parts;
  for (const Tensor& input : shapes.inputs) {
    if (input.known()) parts.push_back(fmt::format("{} {}", name_of(input.type), format_dims(input.dims)));
  }
  for (const Argument& argument : level == Level::kernel ? shapes.arguments : std::vector<Argument>())
    parts.push_back(fmt::format("{} {}", argument.position == 0 ? "grid" : "block", format_dims(argument.values)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace opscope
