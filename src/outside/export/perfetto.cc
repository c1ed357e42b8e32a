#include "outside/export/perfetto.h"

#include <map>
#include <protozero/pbf_writer.hpp>

#include "outside/export/tracks.h"
#include "outside/import/base/json_text.h"

namespace opscope {
namespace {

using protozero::pbf_writer;

// Field numbers, from perfetto_trace.proto.
namespace packet {
enum : uint8_t { timestamp = 8, sequence = 10, event = 11, interned = 12, flags = 13, descriptor = 60 };
}
namespace descriptor {
enum : uint8_t { uuid = 1, name = 2, process = 3, parent = 5, counter = 8 };
}
namespace event {
enum : uint8_t { annotation = 4, type = 9, name_id = 10, track = 11, category = 22, name = 23, value = 44, flows = 47 };
}
namespace process_descriptor {
enum : uint8_t { pid = 1, name = 6 };
}
namespace debug_annotation {
enum : uint8_t { string_value = 6, name = 10 };
}
namespace event_name {
enum : uint8_t { id = 1, name = 2 };
}
constexpr int trace_packet_field = 1;
constexpr int interned_event_names_field = 2;

// Values of TrackEvent.Type and TracePacket.SequenceFlags.
enum : uint8_t { slice_begin = 1, slice_end = 2, instant = 3, counter_value = 4 };
enum : uint8_t { clears_state = 1, needs_state = 2 };

uint64_t uuid_of_group(uint32_t group) { return uint64_t{group} << 32; }

class PerfettoWriter {
 public:
  PerfettoWriter(const Trace& trace, ExportOutput& output)
      : trace_(trace), output_(output), is_named_(trace.sites.size()) {
    write(clears_state, [](pbf_writer&) {});
  }

  void add_group(uint32_t group, const std::string& name) {
    write(0, [&](pbf_writer& out) {
      pbf_writer track(out, packet::descriptor);
      track.add_uint64(descriptor::uuid, uuid_of_group(group));
      pbf_writer process(track, descriptor::process);
      process.add_uint32(process_descriptor::pid, group);
      process.add_string(process_descriptor::name, as_utf8(name));
    });
  }

  void add_track(const Track& added, bool is_counter = false) {
    write(0, [&](pbf_writer& out) {
      pbf_writer track(out, packet::descriptor);
      track.add_uint64(descriptor::uuid, added.id);
      track.add_uint64(descriptor::parent, uuid_of_group(added.group));
      track.add_string(descriptor::name, as_utf8(added.name));
      if (is_counter) track.add_message(descriptor::counter, std::string());
    });
  }

  void add_slice(const TrackSlice& slice) {
    end_slices(slice.track, slice.start_ns);
    open_[slice.track].push_back(slice.start_ns + slice.duration_ns);
    if (slice.site != 0 && !is_named_[slice.site]) add_name(slice);
    write_event(slice.start_ns, slice_begin, slice.track, [&](pbf_writer& out) {
      out.add_string(event::category, slice.category.data(), slice.category.size());
      if (slice.site == 0) return out.add_string(event::name, slice.name.data(), slice.name.size());
      out.add_uint64(event::name_id, slice.site);
      // Perfetto chains all slices with one flow id, as if each kernel of a CUDA graph had launched the next. So each
      // branch gets its own id.
      for (uint64_t branch = 0; branch < slice.branches; ++branch)
        out.add_fixed64(event::flows, slice.flow + (slice.first_branch + branch) * 0x9e3779b97f4a7c15);
      const Site& site = trace_.sites[slice.site];
      if (site.type != slice.name) annotate(out, "type", as_utf8(site.type));
      if (slice.shapes == 0) return;
      const auto [shapes, added] = shapes_.try_emplace(slice.shapes);
      if (added) shapes->second = describe_shapes(trace_.shapes[slice.shapes], site.level);
      annotate(out, "shapes", shapes->second);
    });
  }

  void add_counter(const Track& track, const CounterTrack& counter) {
    add_track(track, true);
    for (const CounterTrack::Point& point : counter.points)
      write_event(point.ns, counter_value, track.id,
                  [&](pbf_writer& out) { out.add_double(event::value, point.value); });
  }

  void add_samples(const Track& track, const std::vector<CodeSample>& samples) {
    add_track(track);
    for (const CodeSample& sample : samples) {
      const CodeLocation& location = trace_.code->locations[sample.location];
      write_event(sample.time_ns, instant, track.id, [&](pbf_writer& out) {
        out.add_string(event::category, std::string(activity_names[static_cast<size_t>(location.activity)]));
        out.add_string(event::name, as_utf8(location.label()));
        if (location.line > 0)
          annotate(out, "line", fmt::format("{}:{}", as_utf8(location.file_name()), location.line));
        if (location.instructions != InstructionSet::unknown)
          annotate(out, "instructions", std::string(name_of(location.instructions)));
      });
    }
  }

  void finish() {
    for (const auto& [track, ends] : open_) end_slices(track, INT64_MAX);
  }

 private:
  void write(uint32_t flags, const auto& fill) {
    pbf_writer file(output_.buffer());
    pbf_writer out(file, trace_packet_field);
    out.add_uint32(packet::sequence, 1);
    if (flags != 0) out.add_uint32(packet::flags, flags);
    fill(out);
  }

  void write_event(int64_t ns, int type, uint32_t track, const auto& fill) {
    write(needs_state, [&](pbf_writer& out) {
      out.add_int64(packet::timestamp, ns);
      pbf_writer fields(out, packet::event);
      fields.add_enum(event::type, type);
      fields.add_uint64(event::track, track);
      fill(fields);
    });
  }

  static void annotate(pbf_writer& out, const char* name, const std::string& value) {
    pbf_writer annotation(out, event::annotation);
    annotation.add_string(debug_annotation::name, name);
    annotation.add_string(debug_annotation::string_value, value);
  }

  void add_name(const TrackSlice& slice) {
    is_named_[slice.site] = true;
    write(needs_state, [&](pbf_writer& out) {
      pbf_writer interned(out, packet::interned);
      pbf_writer name(interned, interned_event_names_field);
      name.add_uint64(event_name::id, slice.site);
      name.add_string(event_name::name, as_utf8(slice.name));
    });
  }

  void end_slices(uint32_t track, int64_t until_ns) {
    for (std::vector<int64_t>& ends = open_[track]; !ends.empty() && ends.back() <= until_ns; ends.pop_back())
      write_event(ends.back(), slice_end, track, [](pbf_writer&) {});
  }

  const Trace& trace_;
  ExportOutput& output_;
  std::vector<bool> is_named_;  // by site: whether its name has been interned
  std::map<uint32_t, std::string> shapes_;
  std::map<uint32_t, std::vector<int64_t>> open_;  // by track: the end times of its open slices
};

}  // namespace

Result<> export_perfetto(const Trace& trace, ExportOutput& output) {
  PerfettoWriter writer(trace, output);
  TRY(lay_out(trace, {[&](uint32_t group, const std::string& name) { writer.add_group(group, name); },
                      [&](const Track& track) { writer.add_track(track); },
                      [&](const TrackSlice& slice) { writer.add_slice(slice); },
                      [&](const Track& track, const CounterTrack& counter) { writer.add_counter(track, counter); },
                      [&](const Track& track, const auto& samples) { writer.add_samples(track, samples); }}));
  writer.finish();
  return {};
}

}  // namespace opscope
