// What a flight recorder remembers of runs that have left its window: their number, their latency and the slowest.
// All times are in the ticks of the trace's clock.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/tracefile/clock.h"
#include "common/tracefile/records.h"

namespace opscope::flight {

inline constexpr size_t slowest_runs_kept = 16;  // for each model
inline constexpr size_t most_evicted_lanes = 256;
inline constexpr size_t most_models = 1000;  // The runs of any others are counted together.

// Counts durations in buckets that are at most 1/128 of their value wide.
struct Histogram {
  int64_t count = 0;
  double sum = 0;
  uint64_t min = 0;
  uint64_t max = 0;
  uint32_t first_bucket = 0;
  std::vector<int64_t> buckets;

  void add(uint64_t duration);
  void add(const Histogram& other);
  double quantile(double fraction) const;

  void fields(auto& field) {
    field(1, count), field(2, sum), field(3, min), field(4, max), field(5, first_bucket), field(6, buckets);
  }
};

struct KeptRun {
  uint32_t lane = 0;
  uint32_t process = 0;
  uint32_t site = 0;
  uint64_t start = 0;
  uint64_t duration = 0;  // It is tracefile::still_open while the run goes on.
  std::string chunks;     // Those of its spans and records that have left the ring.

  uint64_t end() const { return tracefile::end_of(start, duration); }
  void fields(auto& field) {
    field(1, lane), field(2, process), field(3, site), field(4, start), field(5, duration), field(6, chunks);
  }
};

struct ModelHistory {
  uint32_t site = 0;
  int64_t failed_runs = 0;
  Histogram durations;
  std::vector<KeptRun> slowest;  // the slowest first

  void fields(auto& field) { field(1, site), field(2, failed_runs), field(3, durations), field(4, slowest); }
};

// Which spans have left the ring. Threads are evicted at different times, so one that makes runs has its own limit.
struct Evictions {
  struct Lane {
    uint32_t lane = 0;
    uint64_t until = 0;

    void fields(auto& field) { field(1, lane), field(2, until); }
  };
  uint64_t latest_start = 0;  // of any of those spans
  std::vector<Lane> lanes;    // The latest end of one on each lane that makes runs.
  uint64_t others_until = 0;  // The same for all other lanes, which may have helped in any run.

  void add(uint32_t lane, bool makes_runs, uint64_t last_start, uint64_t last_end);
  uint64_t until(uint32_t lane) const;
  bool spare(const KeptRun& run) const { return run.start > std::max(until(run.lane), others_until); }
};

struct History {
  int64_t spans = 0;
  Evictions evictions;
  std::vector<ModelHistory> models;  // sorted by site
  std::vector<KeptRun> open;         // Any of these may turn out to be slow, so their spans are kept too.

  // Counts a run that has ended. `header` tells whether recording had a gap during it.
  void add(KeptRun run, bool failed, const tracefile::Header& header);
  void add_open(KeptRun run);

  void for_each_kept(auto visit) {
    for (KeptRun& run : open) visit(run);
    for (ModelHistory& model : models) {
      for (KeptRun& run : model.slowest) visit(run);
    }
  }
  void forget_kept_if(auto is_unwanted) {
    std::erase_if(open, is_unwanted);
    for (ModelHistory& model : models) std::erase_if(model.slowest, is_unwanted);
  }

  void fields(auto& field) {
    field(1, spans), field(2, evictions.others_until), field(3, models), field(4, open);
    field(5, evictions.latest_start), field(6, evictions.lanes);
  }
};

// False for a history from a damaged file, whose numbers would overflow or take too much memory.
bool is_sound(const History& history);

// The time between two readings of the clock. It wraps around for those of a damaged file.
inline int64_t between_ns(const tracefile::TickConverter& to_ns, uint64_t from, uint64_t to) {
  return static_cast<int64_t>(static_cast<uint64_t>(to_ns(to)) - static_cast<uint64_t>(to_ns(from)));
}

LifetimeRuns summarise(const Histogram& durations, int64_t failed_runs, const tracefile::TickConverter& to_ns);

}  // namespace opscope::flight
