// The events of a profile by JAX or TensorFlow, in the form that both of its files are read into.
#pragma once

#include <map>
#include <unordered_map>

#include "outside/import/base/builder.h"

namespace opscope::xla {

// The statistics of one event that say what it is.
struct EventStats {
  std::string_view hlo_op;
  std::string_view hlo_module;
  std::string_view eager_op;
  std::string_view long_name;  // in JSON, the whole name of an event that is shown under a shorter one
  std::string_view tf_op;      // the graph's operator that launched a kernel
  std::string_view kernel_details;
  std::string_view transfer_details;
  std::string_view function_call;
  std::optional<int64_t> program_id;
  std::optional<int64_t> run_id;
  std::optional<int64_t> step;
  std::optional<int64_t> is_function;
  std::optional<int64_t> correlation_id;
  std::optional<int64_t> scope_range_id;

  // A statistic is either `text` or a `number`. One that opscope does not use is ignored.
  void set(std::string_view key, std::string_view text, std::optional<int64_t> number);
};

enum class EventRole : uint8_t {
  other,
  hlo_operation,
  end_marker,  // says that the HLO operation of its name has finished, perhaps on another thread
  completion,  // the wait for an execution, which ends no earlier than that
  executor,    // any other event of XLA's executor, which encloses an execution
  graph_operator,
  eager_operator,
  step,
  function_call,  // of a tf.function, or of a session
  compiling,
  launch,
  kernel,
  transfer,
};

// What many events have in common.
struct Label {
  EventRole role = EventRole::other;
  std::string name;
  std::string type;     // of an operator of TensorFlow
  uint32_t module = 0;  // of an HLO operation, an index into Events::modules

  auto operator<=>(const Label&) const = default;
};

// A compiled program.
struct Module {
  std::string name;
  std::optional<int64_t> program_id;  // JSON lacks it

  auto operator<=>(const Module&) const = default;
};

inline constexpr int64_t no_run_id = -1;  // as TensorFlow writes it

struct Event {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  int64_t run_id = no_run_id;  // shared by the operations of one execution of a module
  uint32_t lane = 0;
  uint32_t label = 0;
  uint32_t link = 0;  // joins a launch to its work on a device
  uint32_t shapes = 0;

  int64_t end_ns() const { return start_ns + duration_ns; }
};

// The operator that launched a piece of work on a device.
struct Launcher {
  uint32_t label = 0;           // 0 if there is none, or if several operators share the launch, as in a CUDA graph
  std::optional<int64_t> call;  // equal for the launches of one call of the operator
};

class Events {
 public:
  // Returns the lane for a line of a plane, or nothing if opscope leaves that line out.
  std::optional<uint32_t> lane_of(std::string_view plane, uint32_t line, std::string_view line_name);
  void name_gpu(uint32_t lane, std::string_view name, std::string_view vendor);

  void add(uint32_t lane, int64_t start_ns, int64_t duration_ns, std::string_view name, const EventStats& stats);

  const Label& label_of(const Event& event) const { return labels[event.label]; }

  TraceBuilder builder;  // It has the lanes, but no spans yet.
  std::vector<Event> all;
  std::vector<Label> labels{1};
  std::vector<Module> modules;
  std::unordered_map<uint32_t, Launcher> launchers;     // by link
  std::map<std::string, std::string_view> hlo_by_name;  // each HloProto, under a name such as "jit_f(12)"
  bool is_from_tensorflow = false;
  std::set<std::string> planes_left_out;

 private:
  Label label_on_host(std::string_view name, const EventStats& stats);
  Label hlo_label(const EventStats& stats);
  void add_launcher(uint32_t link, const EventStats& stats);
  uint32_t number_of(Label label);

  std::map<Label, uint32_t> label_numbers_;
  std::map<Module, uint32_t> module_numbers_;
};

}  // namespace opscope::xla
