// An XSpace has a plane for the host and for each device, a plane has a line for each thread or stream, and a line has
// events. The numbers of the fields are those of xplane.proto.

#include "outside/import/xla/xspace.h"

#include "common/base/proto_fields.h"
#include "common/base/saturating.h"
#include "outside/import/xla/assemble.h"

namespace opscope {
namespace xla {
namespace {

using namespace proto;

using Bytes = std::string_view;

class PlaneReader {
 public:
  PlaneReader(Bytes plane, Events& events) : events_(events) {
    for_each_field(plane, [&](uint32_t number, Field& field) {
      switch (number) {
        case 2: return read(field, name_);
        case 3: return read(field, lines_);
        case 4: return add_event_type(wire::bytes(field));
        case 5: return add_stat_name(wire::bytes(field));
        case 6: return read(field, stats_);
        default: return false;
      }
    });
  }

  // `lines_read` numbers the threads, whose own ids have 64 bits.
  void read_all(uint32_t& lines_read) {
    for (auto& [id, type] : event_types_) read_stats_of(type);
    Bytes gpu_name;
    Bytes vendor;
    for (const Bytes message : stats_) {
      const Stat stat = stat_in(message);
      if (stat.key == "gpu_device_name") gpu_name = stat.text;
      if (stat.key == "device_vendor") vendor = stat.text;
    }
    for (const Bytes line : lines_) {
      const auto lane = events_.lane_of(name_, ++lines_read, field_of<Bytes>(line, 2));
      if (!lane) continue;
      events_.name_gpu(*lane, gpu_name, vendor);
      const auto origin_ns = field_of<int64_t>(line, 3);
      for_each_field(line, [&](uint32_t number, Field& field) {
        if (number == 4) read_event(wire::bytes(field), *lane, origin_ns);
        return number == 4;
      });
    }
  }

 private:
  struct EventType {
    Bytes message;
    Bytes name;
    EventStats stats;  // those that all its events share
  };

  struct Stat {
    Bytes key;
    Bytes text;
    std::optional<int64_t> number;
  };

  // Each of these two takes an entry of a map, which has a key and a value.
  bool add_event_type(Bytes entry) {
    const auto message = field_of<Bytes>(entry, 2);
    event_types_[field_of<int64_t>(entry, 1)] = {message, field_of<Bytes>(message, 2)};
    return true;
  }

  bool add_stat_name(Bytes entry) {
    stat_names_[field_of<int64_t>(entry, 1)] = field_of<Bytes>(field_of<Bytes>(entry, 2), 2);
    return true;
  }

  Bytes stat_name(Field& field) const {
    int64_t id = 0;
    read(field, id);
    const auto found = stat_names_.find(id);
    return found == stat_names_.end() ? Bytes() : found->second;
  }

  Stat stat_in(Bytes message) const {
    Stat stat;
    for_each_field(message, [&](uint32_t number, Field& field) {
      switch (number) {
        case 1: stat.key = stat_name(field); return true;
        case 3:
        case 4: return read(field, stat.number.emplace());
        case 5:
        case 6: return read(field, stat.text);
        case 7: stat.text = stat_name(field); return true;  // A text that is used often is stored as a name.
        default: return false;
      }
    });
    return stat;
  }

  void read_stats_of(EventType& type) {
    for (const Bytes message : field_of<std::vector<Bytes>>(type.message, 5)) {
      const Stat stat = stat_in(message);
      if (stat.key == "Hlo Proto") events_.hlo_by_name[std::string(type.name)] = stat.text;
      type.stats.set(stat.key, stat.text, stat.number);
    }
  }

  void read_event(Bytes event, uint32_t lane, int64_t origin_ns) {
    int64_t& invalid = events_.builder.trace.source.invalid;
    try {
      const auto type = event_types_.find(field_of<int64_t>(event, 1));
      if (type == event_types_.end() || origin_ns < 0) return void(++invalid);
      EventStats stats = type->second.stats;
      int64_t offset_ps = 0;
      int64_t duration_ps = 0;
      for_each_field(event, [&](uint32_t number, Field& field) {
        if (number != 4) return (number == 2 && read(field, offset_ps)) || (number == 3 && read(field, duration_ps));
        const Stat stat = stat_in(wire::bytes(field));
        stats.set(stat.key, stat.text, stat.number);
        return true;
      });
      events_.add(lane, add(origin_ns, offset_ps / 1000), duration_ps / 1000, type->second.name, stats);
    } catch (const protozero::exception&) {
      ++invalid;
    }
  }

  Events& events_;
  Bytes name_;
  std::vector<Bytes> lines_;
  std::vector<Bytes> stats_;
  std::map<int64_t, EventType> event_types_;
  std::unordered_map<int64_t, Bytes> stat_names_;
};

void read_space(Bytes space, Events& events) {
  Trace& trace = events.builder.trace;
  uint32_t lines_read = 0;
  const auto read_plane = [&](Bytes plane) {
    try {
      PlaneReader(plane, events).read_all(lines_read);
    } catch (const protozero::exception&) {
      ++trace.source.invalid;
    }
  };
  std::set<Bytes> complaints;
  try {
    for_each_field(space, [&](uint32_t number, Field& field) {
      if (number == 1) read_plane(wire::bytes(field));
      if (number == 2 || number == 3) complaints.insert(wire::bytes(field));
      return number <= 3;
    });
  } catch (const protozero::exception&) {
    trace.source.complete = false;
  }
  if (!complaints.empty()) {
    trace.notices.push_back(
        Warning{"profiler-message",
                fmt::format("the profiler reported: {}{}", complaints.begin()->substr(0, 500),
                            complaints.size() > 1 ? fmt::format(" (and {} more)", complaints.size() - 1) : "")});
  }
}

}  // namespace
}  // namespace xla

// The format has no signature. But it starts with a plane, which starts with an optional id and then its name.
bool is_xspace(std::string_view head) {
  if (!head.starts_with('\n')) return false;
  try {
    const char* at = head.data() + 1;
    const char* end = head.data() + head.size();
    protozero::skip_varint(&at, end);
    xla::Field plane(at, static_cast<size_t>(end - at));
    while (plane.next() && plane.tag() == 1 && plane.wire_type() == protozero::pbf_wire_type::varint) plane.skip();
    if (plane.tag() != 2) return false;
    const std::string_view name = wire::bytes(plane);
    return name.starts_with("/host:") || name.starts_with("/device:") || name.starts_with("#Chip") ||
           name == "Task Environment";
  } catch (const protozero::exception&) {
    return false;
  }
}

Result<Trace> import_xspace(Input& input) {
  xla::Events events;
  xla::read_space(TRY(input.whole()), events);
  // A plane stores the names of its events after the events, so a part of a plane is of no use.
  if (const Source& source = events.builder.trace.source;
      events.all.empty() && (!source.complete || source.invalid > 0))
    return fail(ErrorId::bad_profile, "it is truncated or damaged, and the names of its events are lost",
                "copy or record it again");
  return xla::assemble(std::move(events));
}

}  // namespace opscope
