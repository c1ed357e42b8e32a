// A profile in memory. Every probe and importer produces this, and every analysis reads it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/warning.h"
#include "common/tracefile/clock.h"
#include "common/tracefile/clock_fit.h"
#include "common/tracefile/code_records.h"
#include "common/tracefile/device_records.h"
#include "common/tracefile/records.h"
#include "outside/trace/packed_usage.h"
#include "outside/trace/steps.h"

namespace opscope {

// What became of a call that launches kernels.
enum class LaunchOutcome : uint8_t { no_launch, ran, lost };

// A span that hands out work (a kernel launch or a parallel region), or a task that does such work. A call and its
// work have the same link, which is an id that is unique within their process.
struct LinkedSpan {
  int64_t start_ns;
  int64_t duration_ns;
  uint32_t site;
  uint32_t link;
  uint32_t threads;                                  // the number of threads in a parallel region; 0 for other spans
  LaunchOutcome outcome = LaunchOutcome::no_launch;  // link_launches() sets it

  int64_t end_ns() const { return start_ns + duration_ns; }
};

inline constexpr int64_t unknown_time = -1;

constexpr bool is_device_work(Level level) { return level == Level::kernel || level == Level::transfer; }

// When and from where a span on a device was launched.
struct Launch {
  int64_t queued_ns = unknown_time;
  uint32_t link = 0;
  // The rest describes the host call with the same link. link_launches() sets it if the trace has that call.
  uint32_t lane = 0;
  int64_t called_ns = unknown_time;
  uint32_t operator_site = 0;   // the innermost operator that encloses the call
  bool predates_trace = false;  // the call was made before recording began, so the work belongs to no run
};

// A GPU or other accelerator. A device that two processes use has two entries.
struct Device {
  uint32_t process = 0;
  std::string backend;
  uint32_t index = 0;
  std::string name;
  std::optional<ClockFit> clock;  // absent if the driver or another profiler already converted its times to host time
  std::optional<int64_t> compute_units;  // NVIDIA calls them multiprocessors

  void fields(auto& field) {
    field(1, process), field(2, backend), field(3, index), field(4, name), field(5, clock), field(6, compute_units);
  }
};

// The finished spans of one thread or one device queue, stored as columns. They are sorted by start time, and spans
// that start together are sorted longest first.
struct Lane {
  uint32_t process = 0;
  uint32_t thread = 0;
  std::string name;
  std::optional<size_t> device;  // for a queue, its index in Trace::devices; a queue's spans never nest
  std::vector<int64_t> start_ns;
  std::vector<int64_t> duration_ns;
  std::vector<uint32_t> site;
  std::vector<uint32_t> shapes;
  std::vector<LinkedSpan> linked;  // a second copy of each span that has a link; only threads have these
  std::vector<Launch> launches;    // one for each span; only queues have this column

  size_t size() const { return site.size(); }
  int64_t end_ns(size_t i) const { return start_ns[i] + duration_ns[i]; }
  void reserve(size_t spans);
  void move(size_t from, size_t to);
  void shorten(size_t spans);
  void add(int64_t start, int64_t duration, uint32_t site_id, uint32_t shapes_id) {
    start_ns.push_back(start);
    duration_ns.push_back(duration);
    site.push_back(site_id);
    shapes.push_back(shapes_id);
  }
};

// Which spans an analysis counts. If a trace has no runs, every span counts under any choice.
struct Counting {
  enum Spans : uint8_t {
    steady_runs,  // spans inside runs, leaving out warm-up runs
    all_spans,    // also spans in warm-up runs and between runs (--all-runs)
    all_runs,     // spans inside runs, including warm-up runs
  };
  Spans spans;
  std::optional<uint32_t> workload;  // if set, only the runs of this one of Trace::workloads count

  constexpr Counting(Spans counted = steady_runs, std::optional<uint32_t> only = std::nullopt)
      : spans(counted), workload(only) {}
  bool operator==(const Counting&) const = default;
  void fields(auto& field) { field(1, spans); }
};

// One profiled invocation of a model. A trace may have millions, so keep it small.
struct Run {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  bool warm_up = false;
  // A flight recorder kept it from before its window, because it was slow. Like warm-up, it is no part of the sums.
  bool is_before_window = false;
  uint32_t site = 0;  // 0 in an imported profile
  uint32_t process = 0;
  uint32_t thread = 0;  // 0 if the run covers the spans of all threads
  PackedUsage usage;

  // sort_into_workloads() and select_runs() set the rest, which is never stored.
  uint32_t workload = 0;  // its index in Trace::workloads
  bool is_selected = true;
  bool is_chosen = false;  // --run names it, so it counts even if it is warm-up

  int64_t duration_ns() const { return end_ns - start_ns; }
  bool is_left_out(Counting counting) const { return !is_selected || counting.workload.value_or(workload) != workload; }
  bool counts(Counting counting) const {
    return !is_left_out(counting) &&
           (counting.spans != Counting::steady_runs || !(warm_up || is_before_window) || is_chosen);
  }
  void fields(auto& field) {
    field(1, start_ns), field(2, end_ns), field(3, warm_up), field(4, site), field(5, process), field(6, thread);
    std::optional<RunUsage> stored = usage.get();
    field(7, stored);
    if (stored && !usage) usage = stored;
    field(8, is_before_window);
  }
};
static_assert(sizeof(Run) <= 48);

// What a run did, as far as its shapes show.
struct RunWork {
  std::string_view phase;       // for a language model, one of common/graph/phases.h
  std::optional<int64_t> size;  // the size of its input, in Workload::size_unit
  double amount = 0;            // an estimate, only for comparing runs of one model and phase; 0 if unknown
};

// The runs of one model that did about the same work.
struct Workload {
  std::string name;
  uint32_t model = 0;      // the site that marks the model's runs, or 0
  std::string_view phase;  // that of its runs
  std::string size_unit;   // what its runs' sizes count, such as "tokens"
};

// A span in which a runtime compiled a model.
struct Compilation {
  uint32_t site = 0;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  std::optional<size_t> run;  // the index of the run that it was in
};

// What --workload and --run chose.
struct SelectedRuns {
  uint32_t workload = 0;      // its index in Trace::workloads; under --run, that of the run
  std::optional<size_t> run;  // its position among all runs, from 1
};

// In Trace::sample_workloads, it marks a sample whose example was never profiled, so that its work is unknown.
inline constexpr uint32_t no_workload = UINT32_MAX;

// The value of Source::runtime for a file that names no runtime, such as a generic Chrome trace. The dialects of its
// sites are only guesses, so they must not be taken to mean a runtime either.
inline constexpr std::string_view unknown_runtime = "unknown";

// The file that a trace was read from, and what was lost or damaged in it.
struct Source {
  std::string format;
  // The runtime that an imported profile came from, as its descriptor names it, or `unknown_runtime`. It is empty for
  // opscope's own traces, whose measurement or model sites name the runtime.
  std::string runtime;
  bool complete = true;             // false if the file was truncated or never finished
  int64_t dropped = 0;              // events that were lost while recording
  int64_t dropped_with_notice = 0;  // the part of `dropped` that a notice explains, such as a device's
  int64_t invalid = 0;              // events and records that were too damaged to read
  std::vector<std::string> open;    // the names of spans that never ended
  // What was running when the trace ended: the innermost open operator, or else the innermost open kernel or scope.
  std::string running;
  std::vector<std::string> running_operators;  // if that is an operator: it and those around it, the outermost first
  bool accelerated = false;          // some operators ran on an accelerator, whether or not the trace shows a device
  bool times_only_launches = false;  // its operators only queued work on a device, and the file lacks that work

  void fields(auto& field) {
    field(1, complete), field(2, dropped), field(3, dropped_with_notice), field(4, invalid), field(5, open);
    field(6, running), field(7, runtime), field(16, accelerated), field(17, times_only_launches);
    field(18, running_operators);
  }
};

// Calls without start times: another tool either summed them or recorded only their durations. They cannot be placed
// in runs, so analyses always count them.
struct Summary {
  uint32_t site = 0;
  uint32_t shapes = 0;
  int64_t calls = 0;
  double total_ns = 0;
  // To subtract the time of nested summaries from the self time of a site's spans, an importer adds a summary with no
  // calls and a negative self time.
  double self_ns = 0;
  // These three are known only if the file gave each call's duration.
  std::optional<double> min_ns;
  double max_ns = 0;
  double sum_of_squares = 0;

  void add_call(double ns, double inner_ns = 0);
  bool is_possible() const;  // false if the count or a time is out of range
  void fields(auto& field) {
    field(1, site), field(2, shapes), field(3, calls), field(4, total_ns), field(5, self_ns), field(6, min_ns);
    field(7, max_ns), field(8, sum_of_squares);
  }
};

// The run count and latency that a file without a timeline reports.
struct StatedRuns {
  int64_t runs = 0;     // the number of runs that the summaries cover
  double total_ns = 0;  // the total time of those runs; 0 if unknown
  // The rest describes the runs that the tool timed end to end, which may be different runs.
  std::optional<int64_t> timed_runs;
  std::optional<int64_t> mean_ns;
  std::optional<int64_t> min_ns;
  std::optional<int64_t> max_ns;
  std::optional<int64_t> first_ns;
  std::optional<int64_t> median_ns;

  void fields(auto& field) {
    field(1, runs), field(2, total_ns), field(3, timed_runs), field(4, mean_ns), field(5, min_ns), field(6, max_ns);
    field(7, first_ns), field(8, median_ns);
  }
};

// One process of a distributed job.
struct Rank {
  int64_t number = 0;
  std::optional<uint32_t> process;  // absent if the whole trace belongs to this rank

  void fields(auto& field) { field(1, number), field(2, process); }
};

// A value that changes over time. Exports pass it on to timeline viewers, and no analysis reads it.
struct CounterTrack {
  struct Point {
    int64_t ns;
    double value;
  };
  uint32_t process = 0;
  std::string name;
  std::vector<Point> points;
};

// What one thread allocated and freed. A program makes millions of such calls, so they stay encoded.
struct AllocationLog {
  uint32_t process = 0;
  uint32_t thread = 0;
  std::vector<std::string> chunks;  // Each needs a new HeapEventCoder.
  int64_t stopped_ns = INT64_MAX;   // After this, other threads' events may be missing.
};

struct AllocationLogs {
  std::vector<AllocationLog> threads;
  tracefile::TickConverter to_ns;
  std::string device;             // whose memory it is, such as "cuda:0"; empty for the host's
  bool has_only_tensors = false;  // as in another tool's profile
};

// Later times (past 73 years) are invalid. The limit keeps the sum or difference of two times from overflowing.
inline constexpr int64_t latest_time_ns = int64_t{1} << 61;

// The part of a trace that a trace file stores as records (common/tracefile/records.h).
struct TraceRecords {
  std::vector<Site> sites{1};      // indexed by id; id 0 means "no site"
  std::vector<Shapes> shapes{1};   // indexed by id; id 0 means "no shapes"
  std::vector<RunSample> samples;  // every invocation that `run` timed, profiled or not
  std::vector<ProbeStatus> probes;
  CounterSet counters;
  std::vector<CallCounts> counts;  // their times have been converted to nanoseconds
  std::optional<Measurement> measurement;
  std::optional<Recording> recording;
  std::optional<Machine> machine;
  std::optional<ResolvedModel> model;
  std::vector<ModelFile> model_files;
  std::vector<CounterImage> counter_images;
  std::optional<MetricValues> gpu_metrics;
  std::optional<Lifetime> lifetime;
  std::optional<CodeSamples> code;           // with --sample
  std::vector<AllocationOrigin> origins{1};  // with --memory; indexed by id

  // The reader of trace files and the Chrome export both work from this list (import/base/opscope_trace.h).
  void for_each_member(auto&& visit) {
    visit(sites), visit(shapes), visit(samples), visit(probes), visit(counters), visit(counts), visit(measurement);
    visit(recording), visit(machine), visit(model), visit(model_files), visit(counter_images), visit(gpu_metrics);
    visit(lifetime), visit(code), visit(origins);
  }
};

// The part of a trace that an importer works out while reading, apart from the timeline.
struct TraceMetadata {
  Source source;
  std::vector<Run> runs;  // sorted by start time
  // Calls that returned an error or raised. They are not among `runs`, and each is a scope on its lane.
  int64_t failed_runs = 0;
  int64_t failed_ns = 0;
  std::optional<int64_t> load_ns;
  std::vector<Device> devices;
  uint32_t processes = 0;  // the number of processes that loaded the agent
  std::vector<Summary> summaries;
  std::optional<StatedRuns> stated;
  std::vector<Rank> ranks;
  Warnings notices;  // from device back ends and importers, without repeats

  // Chrome exports store these fields. Field numbers 1, 2, 7, 12 and 13 are taken by import/base/outline.cc, which also
  // stores `notices`.
  void fields(auto& field) {
    field(3, source), field(4, runs), field(5, load_ns), field(6, devices), field(8, processes), field(9, summaries);
    field(10, stated), field(11, ranks), field(14, failed_runs), field(15, failed_ns);
  }
};

struct Trace : TraceRecords, TraceMetadata {
  std::vector<Lane> lanes;
  std::vector<CounterTrack> counter_tracks;
  AllocationLogs allocations;

  // Only sort_into_workloads() fills these six, and they are never stored.
  std::vector<Workload> workloads;
  std::vector<uint32_t> sample_workloads;            // for each of `samples`, its index in `workloads`
  std::vector<std::optional<int64_t>> sample_sizes;  // for each of `samples`, the size of its input
  std::vector<Step> steps;                           // sorted by start time
  std::vector<Compilation> compilations;
  std::vector<RunWork> run_work;  // for each of `runs`; empty if nothing is known about any

  std::optional<SelectedRuns> selected;  // select_runs() sets it

  // Only split_by_shapes() fills these two, and they are never stored.
  std::vector<std::string> shape_labels;                  // indexed by site
  std::map<uint32_t, std::set<uint32_t>> merged_modules;  // for a site, the modules whose calls were merged into it

  // `run` must be an element of `runs`, and not a copy of one.
  uint32_t index_of(const Run& run) const { return static_cast<uint32_t>(&run - runs.data()); }
  RunWork work_of(const Run& run) const { return run_work.empty() ? RunWork() : run_work[index_of(run)]; }
  RunWork& work_to_fill(size_t run) {
    run_work.resize(runs.size());
    return run_work[run];
  }

  // Whether any of the work ran on an accelerator, even if the trace shows none of that device's work.
  bool uses_accelerator() const {
    return !devices.empty() || source.accelerated || (measurement && measurement->accelerated);
  }

  // The text that `--by shape` appends to the name of a site's row, such as " 2x3, 3x4". It is usually empty.
  std::string shape_suffix(uint32_t site) const {
    return site < shape_labels.size() && !shape_labels[site].empty() ? " " + shape_labels[site] : "";
  }
};

// Returns the reason why the probe for `runtime` did not attach, or an empty string if it did.
std::string refusal_of(const Trace& trace, std::string_view runtime);

// Whether the trace ended inside a run, with no operator, kernel or other scope open in it.
bool ended_in_bare_run(const Trace& trace);

// Returns a name for each site: that of its main source layer if it has one, and otherwise its own.
std::vector<std::string_view> display_names(const Trace& trace);

// Sorts the runs by start time. Those that start together keep their order.
void sort_runs(Trace& trace);

// Sorts spans and runs as the analyses expect, and removes empty lanes. If two spans have the same start and end, the
// one that was added first encloses the other.
void put_in_order(Trace& trace);

}  // namespace opscope
