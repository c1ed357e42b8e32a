// The records that a trace holds besides its spans. Record types and field numbers are part of the file format, so
// never reuse one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/dialect_names.h"
#include "common/base/messages.h"
#include "common/base/tensor.h"
#include "common/base/vocabulary.h"
#include "common/base/warning.h"
#include "common/tracefile/machine_records.h"
#include "common/tracefile/memory_records.h"

namespace opscope {

// Whether a site's spans are ordinary work, or mark a whole run or a whole warm-up run.
enum class Role : uint8_t { work, run, warm_up };

// Where a runtime that can use a GPU has put an operator. A call of one on the `device` may only launch its work.
enum class Placement : uint8_t { unknown, host, device };

// The thing that a span is a call of, such as one node of a model or one library function, as the probe saw it.
struct Site {
  static constexpr uint32_t record_type = 1;
  uint32_t id = 0;
  Level level = Level::op;
  Role role = Role::work;
  std::string name;
  std::string type;
  uint32_t parent = 0;  // The site of the If or Loop whose body holds this node, or of the module that calls it.
  // The names of the input and output tensors, which are the edges of the executed graph.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // The site that marks the runs of this node's model, or 0. It keeps equal nodes of different models apart.
  uint32_t model = 0;
  std::string phase;  // For a language model, "prefill" or "decode".
  // For a .tflite model, the subgraph's index. `name` gives the node's position within that subgraph.
  uint32_t subgraph = 0;
  // The vocabulary that `type` belongs to (dialect_names.h). It is empty if the writer did not know it, and in all
  // traces of release 0.1. The reader then guesses it from `type`.
  std::string dialect;
  Placement placement = Placement::unknown;
  std::vector<std::string> layers;  // For a call in a compiled graph, the modules whose work it does.

  void fields(auto& field) {
    field(1, id), field(2, level), field(3, role), field(4, name), field(5, type), field(6, parent);
    field(7, inputs), field(8, outputs), field(9, model), field(10, phase), field(11, subgraph), field(12, dialect);
    field(13, placement), field(14, layers);
  }
};

inline Site site_of_runs(Role role, uint32_t id = 0) {
  return {.id = id,
          .level = Level::scope,
          .role = role,
          .name = role == Role::run ? "run" : "warm-up",
          .type = "run",
          .dialect = std::string(dialects::plain)};
}

// The tensors of one call, by position. A tensor that is absent, or that the probe cannot see, has an unknown type.
struct Shapes {
  static constexpr uint32_t record_type = 2;
  uint32_t id = 0;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<Argument> arguments;  // Recorded only for calls whose cost depends on them.
  // For each input, how often a view with a stride of 0 repeats each stored element. Inputs beyond its end have 1.
  std::vector<int64_t> repeats;

  void fields(auto& field) {
    field(1, id), field(2, inputs), field(3, outputs), field(4, arguments), field(5, repeats);
  }
};

// Whether a probe attached to a runtime that it found.
struct ProbeStatus {
  static constexpr uint32_t record_type = 3;
  std::string runtime;
  std::string refusal;  // Why the probe did not attach. It is empty if the probe attached.

  void fields(auto& field) { field(1, runtime), field(2, refusal); }
};

struct RunSamples {
  static constexpr uint32_t record_type = 4;
  std::vector<RunSample> runs;

  void fields(auto& field) { field(1, runs); }
};

// The ratio of two times, with a 95% confidence interval if there were enough samples for one.
struct Ratio {
  double estimate = 1;
  std::optional<double> low;
  std::optional<double> high;

  void fields(auto& field) { field(1, estimate), field(2, low), field(3, high); }
};

// How much the worker's resident memory grew, relative to just before the model was loaded.
struct MemoryGrowth {
  int64_t after_load_bytes = 0;
  int64_t after_first_run_bytes = 0;
  int64_t peak_bytes = 0;

  void fields(auto& field) { field(1, after_load_bytes), field(2, after_first_run_bytes), field(3, peak_bytes); }
};

// What timed the operators: opscope's probe, or the runtime's own profiler. Traces store the name.
enum class Profiler : uint8_t { probe, runtime };

constexpr std::array<std::string_view, 2> stored_names(Profiler) { return {"probe", "runtime"}; }
constexpr std::string_view name_of(Profiler profiler) { return stored_names(profiler)[static_cast<size_t>(profiler)]; }

// What the `run` command ran and with which settings, and everything it measured apart from the spans.
struct Measurement {
  static constexpr uint32_t record_type = 5;
  std::string model;
  std::string runtime;
  std::string runtime_version;
  int threads = 1;
  std::vector<Setting> settings;
  std::vector<NamedTensor> inputs;
  std::vector<NamedTensor> outputs;
  Profiler profiler = Profiler::probe;
  std::string profiler_reason;  // Why the runtime's own profiler was used instead of the probe.
  int64_t load_ns = 0;
  MemoryGrowth memory;
  std::optional<Ratio> overhead;     // The latency of profiled runs divided by that of unprofiled runs.
  std::optional<double> other_load;  // The share of our cores that other programs used during the measurement.
  bool interrupted = false;
  StoredWarnings warnings;
  bool accelerated = false;           // The model ran on an accelerator, so the CPU's peaks do not apply.
  std::vector<std::string> counters;  // The counters that the user asked for.
  int64_t period_ns = 0;              // With --rate, the interval between the runs' due times. 0 means back to back.
  // If an interrupt cut off a long run, the operators that it was in, the outermost first.
  std::vector<std::string> unfinished_operators;
  std::vector<std::string> examples;  // With --inputs, the name of each example's file, by RunSample::example.
  std::string target;                 // With --on, the machine that was measured, as the user named it.

  void fields(auto& field) {
    field(1, model), field(2, runtime), field(3, runtime_version), field(4, threads), field(5, settings);
    field(6, inputs), field(7, outputs), field(8, profiler), field(9, profiler_reason), field(10, load_ns);
    field(11, memory), field(12, overhead), field(13, other_load), field(14, interrupted), field(15, warnings.messages);
    field(16, accelerated), field(17, counters), field(18, period_ns), field(19, warnings.ids);
    field(20, unfinished_operators), field(21, examples), field(22, target);
  }
};

// A node of the source model.
struct SourceLayer {
  std::string name;
  std::string type;
  Kind kind = Kind::other;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string dialect;  // The vocabulary that `type` belongs to. It is empty in traces of release 0.1.
  std::string scope;    // The path of the module that it was exported from, if the file says so apart from its name.

  void fields(auto& field) {
    field(1, name), field(2, type), field(3, kind), field(4, inputs), field(5, outputs), field(6, dialect);
    field(7, scope);
  }
};

// The cost of one call with the given shapes.
struct CallCost {
  uint32_t shapes = 0;
  std::optional<int64_t> macs;
  std::optional<int64_t> bytes;
  int64_t written_bytes = 0;  // The part of `bytes` that is written rather than read.
  // The call's tensors, where its Shapes do not show them. ResolvedOperator has those of the first call.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;

  void fields(auto& field) {
    field(1, shapes), field(2, macs), field(3, bytes), field(4, written_bytes), field(5, inputs), field(6, outputs);
  }
};

// What a site computes, as found by matching it to the source model's layers.
struct ResolvedOperator {
  uint32_t site = 0;
  Kind kind = Kind::other;
  // Indices into ResolvedModel::layers. The first is the layer that the operator is named after.
  std::vector<uint32_t> layers;
  std::vector<NamedTensor> inputs;  // The inputs and outputs are those of the operator's first call.
  std::vector<NamedTensor> outputs;
  std::vector<CallCost> costs;
  ElementType precision = ElementType::unknown;  // The type in which it multiplies.
  ElementType stored_as = ElementType::unknown;  // The type of its weights in the source model.

  void fields(auto& field) {
    field(1, site), field(2, kind), field(3, layers), field(4, inputs), field(5, outputs), field(6, costs);
    field(7, precision), field(8, stored_as);
  }
};

// The source model's layers, and which operator computes which. It is appended after the program has ended.
struct ResolvedModel {
  static constexpr uint32_t record_type = 7;
  std::vector<SourceLayer> layers;
  std::vector<ResolvedOperator> operators;
  // A layer that may have MACs belongs to no operator, so the sum over the operators is too low.
  bool has_uncounted_layers = false;

  void fields(auto& field) { field(1, layers), field(2, operators), field(3, has_uncounted_layers); }
};

// The performance counters that a process opened, and why it could not open the others.
struct CounterSet {
  static constexpr uint32_t record_type = 8;
  std::vector<std::string> names;
  std::vector<Setting> refusals;  // The key is a counter's name, and the value is the reason.

  void fields(auto& field) { field(1, names), field(2, refusals); }
};

// What the performance counters counted during one call, excluding the calls nested in it.
struct CallCounts {
  static constexpr uint32_t record_type = 9;
  uint32_t site = 0;
  uint64_t time = 0;            // Any moment during the call, on the same clock as spans.
  std::vector<int64_t> counts;  // In the order of CounterSet::names.

  void fields(auto& field) { field(1, site), field(2, time), field(3, counts); }
};

// What the `record` command ran. It is written at the start and again when more is known, and the last one counts.
struct Recording {
  static constexpr uint32_t record_type = 10;
  std::vector<std::string> command;
  int64_t delay_ns = 0;
  std::optional<int> exit_status;  // Absent if the program was still running when the recording ended.
  StoredWarnings warnings;
  std::string architecture;        // As in Machine. Set only by a session, whose trace may have no Machine record.
  std::optional<int> attached_to;  // With --pid, the process. `delay_ns` is then at least 1, since it was running.
  std::vector<ResidentMemory> resident;  // Of the largest few processes, the largest first.

  void fields(auto& field) {
    field(1, command), field(2, delay_ns), field(3, exit_status), field(4, warnings.messages), field(5, warnings.ids);
    field(6, architecture), field(7, attached_to), field(8, resident);
  }
};

// The CPU time, context switches and page faults of the thread that made one run in a recorded program. For a worker,
// RunSample holds the same figures for the whole process.
struct RunUsage {
  static constexpr uint32_t record_type = 11;
  uint64_t start = 0;  // Equals Span::start of the run's span.
  int64_t cpu_ns = 0;
  int64_t preemptions = 0;
  int64_t waits = 0;
  int64_t page_faults = 0;
  int64_t system_ns = 0;    // The part of `cpu_ns` spent in the kernel. It is only as precise as the scheduler's tick.
  std::optional<int> core;  // The core that the thread was on when the run ended.

  bool operator==(const RunUsage&) const = default;
  void fields(auto& field) {
    field(1, start), field(2, cpu_ns), field(3, preemptions), field(4, waits), field(5, page_faults);
    field(6, system_ns), field(7, core);
  }
};

// Marks a run in a recorded program as failed: the call returned an error or raised an exception.
struct RunFailure {
  static constexpr uint32_t record_type = 18;
  uint64_t start = 0;  // Equals Span::start of the run's span.
  uint32_t thread = 0;

  void fields(auto& field) { field(1, start), field(2, thread); }
};

// The latency of all the runs that a flight recorder has seen, of one model or of all. The median and the percentiles
// come from a histogram, and are within 0.4%.
struct LifetimeRuns {
  uint32_t site = 0;  // The site that marks the runs, or 0 for those of all models.
  int64_t runs = 0;
  int64_t failed_runs = 0;
  int64_t min_ns = 0;
  int64_t mean_ns = 0;
  int64_t median_ns = 0;
  int64_t p90_ns = 0;
  int64_t p99_ns = 0;
  int64_t max_ns = 0;

  void fields(auto& field) {
    field(1, site), field(2, runs), field(3, failed_runs), field(4, min_ns), field(5, mean_ns), field(6, median_ns);
    field(7, p90_ns), field(8, p99_ns), field(9, max_ns);
  }
};

// What a flight recorder has counted since it began. A trace has this only if some of that is no longer in it.
struct Lifetime {
  static constexpr uint32_t record_type = 19;
  int64_t duration_ns = 0;  // From the start of the recording to the end of its newest span.
  int64_t window_ns = 0;
  int64_t window_began_ns = 0;  // Of the runs that began earlier, the trace has only the slowest.
  int64_t spans = 0;
  LifetimeRuns all;
  std::vector<LifetimeRuns> models;

  void fields(auto& field) {
    field(1, duration_ns), field(2, window_ns), field(3, window_began_ns), field(4, spans), field(5, all);
    field(6, models);
  }
};

enum class StoredModelFormat : uint8_t { onnx, tflite, runtime_graph };

// A model that the recorded program loaded, with the data of its weights removed.
struct ModelFile {
  static constexpr uint32_t record_type = 12;
  uint32_t model = 0;  // The site that marks this model's runs.
  std::string bytes;   // An ONNX file, an encoded tflite::Model, or the graph that its runtime made of it.
  StoredModelFormat format = StoredModelFormat::onnx;

  void fields(auto& field) { field(1, model), field(2, bytes), field(3, format); }
};

}  // namespace opscope
