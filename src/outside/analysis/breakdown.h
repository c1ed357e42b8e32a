// Where the time of the profiled runs went: one row for each site, and the time that no operator covers.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "outside/analysis/row.h"
#include "outside/runtimes/dialect.h"
#include "outside/trace/trace.h"

namespace opscope {

// Why the runs spent most of their time outside operators.
enum class GapCause : uint8_t {
  computing,  // the processor was busy in an eager framework, which does not report all of its work
  overhead,   // the processor was busy, but the runtime reports every node of its graph
  waiting,
  unknown,  // the profile does not say how much processor time the runs took
};

struct Breakdown {
  int64_t runs = 0;             // the number of counted runs
  int64_t profiled_ns = 0;      // their total time
  int64_t unattributed_ns = 0;  // the part of it in which no operator ran
  // For each level, the time that counts as 100% when a row's share is worked out.
  std::array<int64_t, level_names.size()> whole_ns{};
  int64_t outside_runs_ns = 0;          // the time of operators that ran outside every run, and so were not counted
  int64_t failed_runs = 0;              // calls that returned an error or raised; they are never counted
  std::optional<GapCause> gap_cause;    // set only if the runs are mostly unattributed
  std::optional<int64_t> macs_per_run;  // absent if any part of the count is unknown
  std::optional<int64_t> known_macs_per_run;
  std::vector<std::string_view> unseen_work;  // descriptions of work that may multiply, but that no row can count
  // The time of one run if every operator reached its roofline bound and no time passed between operators.
  std::optional<double> bound_ns;
  std::vector<std::string> models;       // the models that have rows, in the order that they were loaded
  std::vector<std::string> counters;     // the names of the performance counters
  std::vector<Row> rows;                 // sorted by self time, the most first
  std::optional<SamplingSums> sampling;  // only with --sample
  std::shared_ptr<const HeapUse> heap;   // only with --memory

  // When every span is counted, `rows` includes work outside the runs, such as loading weights. These two then hold the
  // two parts apart.
  std::shared_ptr<const Breakdown> inside_runs;
  std::vector<Row> outside_runs;

  const Breakdown& of_runs() const { return inside_runs ? *inside_runs : *this; }
};

Breakdown break_down(const Trace& trace, Counting counting);

// The same, but with Counting::all_spans it also fills `inside_runs` and `outside_runs`, and takes the figures for one
// run from the former. That needs a second pass over the spans.
Breakdown break_down_with_runs_apart(const Trace& trace, Counting counting);

// The share of the operators' time, as `time_of` gives it, that is in operators without a bound.
double unbounded_share(
    const Breakdown& breakdown, int64_t (*time_of)(const Row&) = [](const Row& row) { return row.self_ns; });

// The bound of a small part of the model says nothing of the whole, so reports then state no limit.
inline bool is_mostly_unbounded(const Breakdown& breakdown) { return unbounded_share(breakdown) > 0.5; }

// Whether any row is faster than the machine's peaks allow. This works out only the rows' times and costs.
bool exceeds_its_peaks(const Trace& trace, Counting counting);

}  // namespace opscope
