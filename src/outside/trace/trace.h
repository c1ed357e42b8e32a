// A profile in memory, whichever probe or importer it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/tracefile/records.h"

namespace opscope {

// One thread's finished spans, as columns, by start and then longest first.
struct Lane {
  uint32_t process = 0;
  uint32_t thread = 0;
  std::vector<int64_t> start_ns;
  std::vector<int64_t> duration_ns;
  std::vector<uint32_t> site;
  std::vector<uint32_t> shapes;

  size_t size() const { return site.size(); }
  void reserve(size_t spans);
  void add(int64_t start, int64_t duration, uint32_t site_id, uint32_t shapes_id) {
    start_ns.push_back(start);
    duration_ns.push_back(duration);
    site.push_back(site_id);
    shapes.push_back(shapes_id);
  }
};

// A profiled invocation of the model.
struct Run {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  bool warm_up = false;
};

struct Source {
  std::string format;
  bool complete = true;
  int64_t dropped = 0;
  int64_t invalid = 0;
  std::vector<std::string> open;  // the spans that never ended
};

// Times beyond this, 73 years, are invalid. Sums and differences of two cannot overflow.
inline constexpr int64_t latest_time_ns = int64_t{1} << 61;

struct Trace {
  Source source;
  std::vector<Site> sites{1};     // by id; 0 is none
  std::vector<Shapes> shapes{1};  // likewise
  std::vector<Lane> lanes;
  std::vector<Run> runs;  // by start

  std::vector<RunSample> samples;  // every invocation that `run` timed, profiled or not
  std::optional<int64_t> load_ns;
  std::vector<ProbeStatus> probes;
  CounterSet counters;
  std::vector<CallCounts> counts;  // with their times in nanoseconds
  std::optional<Measurement> measurement;
  std::optional<Machine> machine;
  std::optional<ResolvedModel> model;
};

// Puts spans and runs in the order that the analyses expect. Of two spans with the same times, the
// one that was added first is the outer.
void put_in_order(Trace& trace);

}  // namespace opscope
