#include "inside/runtimes/openvino/watched_model.h"

#include <cstdlib>

#include "common/base/units.h"
#include "common/runtimes/openvino/node_records.h"
#include "common/runtimes/openvino/precision.h"
#include "common/tracefile/device_records.h"
#include "common/tracefile/intern.h"
#include "inside/probe/probe.h"
#include "inside/probe/runs.h"

namespace opscope::openvino {
namespace {

constexpr size_t most_remembered_shapes = 4096;

void warn(const Warning& warning) { recorder::write(DeviceNotice{warning.message, 0, warning.id}); }

// Reading a runtime model takes milliseconds. A recorded program may spend a second on that, and then 2% of its time.
class ReadingAllowance {
 public:
  bool has_time_left() {
    int64_t unset = 0;
    began_ns_.compare_exchange_strong(unset, now_ns());
    return !recorder::marks_runs() || spent_ns_ < second_ns + (now_ns() - began_ns_) / 50;
  }
  void spend(int64_t ns) { spent_ns_ += ns; }

 private:
  std::atomic<int64_t> began_ns_ = 0;
  std::atomic<int64_t> spent_ns_ = 0;
};
constinit ReadingAllowance allowance;

constinit std::atomic<int64_t> sessions = 0;

// Only then does the probe see each model before its first run.
bool is_recorded_from_start() {
  return !attachment.is_from_outside && std::getenv(recorder::trace_variable) != nullptr;
}

ShapeIds define_shapes(const RuntimeGraph& graph) {
  std::vector<uint32_t> ids;
  for (const Node& node : graph.nodes) {
    Shapes shapes = shapes_of(node);
    const auto fingerprint = recorder::Fingerprint().add(runtime_name).add(wire::encode(shapes));
    ids.push_back(node.is_constant ? 0 : recorder::intern(fingerprint, [&] { return std::move(shapes); }));
  }
  return std::make_shared<const std::vector<uint32_t>>(std::move(ids));
}

// Another thread may have run the same graph in the meantime. The graph lists its inputs in an order of its own, and
// gives a scalar one dimension.
bool ran_on(const RuntimeGraph& graph, std::vector<Dims> inputs) {
  std::ranges::replace(inputs, Dims(), Dims{1});
  for (const Node& node : graph.nodes) {
    if (node.type != "Input" || node.outputs.empty()) continue;
    const Dims& dims = node.outputs[0].tensor.dims;
    const auto same = std::ranges::find(inputs, dims.empty() ? Dims{1} : dims);
    if (same == inputs.end()) return false;
    inputs.erase(same);
  }
  return true;
}

void warn_of_unread_shapes(std::atomic_flag& has_warned, std::string_view cause) {
  if (!has_warned.test_and_set())
    warn(Warning{"shapes-not-read", fmt::format("{}, so some runs' shapes and MACs are unknown", cause)});
}

// The probe cannot see whether the program asked for that precision.
std::optional<Warning> warning_if_lowered(const RuntimeGraph& graph) {
  const auto lowered = lowered_type_in(graph);
  if (!lowered) return std::nullopt;
  return lowered_precision("unless a program sets a precision, OpenVINO chooses one by itself, and here it computed in",
                           *lowered, R"(the property "INFERENCE_PRECISION_HINT": "f32")");
}

Result<RuntimeGraph> graph_to_watch(const Plugin& plugin, const Handle& compiled_model) {
  if (const std::string reason = plugin.why_nodes_are_unseen(); !reason.empty())
    return fail(ErrorId::unsupported, reason);
  if (!plugin.is_connected_to_itt())
    return fail(ErrorId::unsupported, "its nodes are seen only if profiling begins before OpenVINO is first used");
  return plugin.graph_of(compiled_model);
}

}  // namespace

std::shared_ptr<WatchedModel> WatchedModel::of(const Plugin& plugin, const Request* request) {
  // The weak pointers are never released, because that would call into a plugin that may have been unloaded. They also
  // keep a later model from getting the same address.
  struct Entry {
    const std::weak_ptr<void>* compiled;
    std::shared_ptr<WatchedModel> watched;
  };
  static auto* models = new std::map<const void*, Entry>;
  const Handle& compiled = plugin.compiled_model_of(request);
  auto lock = lock_probes();
  if (const auto known = models->find(compiled.get()); known != models->end() && !known->second.compiled->expired())
    return known->second.watched;
  lock.unlock();

  // OpenVINO holds a graph's lock while it asks for ITT's handles, which takes the probes' lock.
  auto graph = graph_to_watch(plugin, compiled);
  lock.lock();
  std::erase_if(*models, [](const auto& entry) { return entry.second.compiled->expired(); });
  Entry& entry = (*models)[compiled.get()];
  if (entry.watched != nullptr) return entry.watched;
  entry = {new std::weak_ptr<void>(compiled), std::make_shared<WatchedModel>()};
  if (!graph) {
    entry.watched->warning_ = Warning{
        "nodes-not-seen", fmt::format("each run of OpenVINO is timed as one operator: {}", graph.error().message)};
  }
  entry.watched->define(graph ? std::move(*graph) : RuntimeGraph());
  return entry.watched;
}

void WatchedModel::define(RuntimeGraph graph) {
  if (recorder::marks_runs()) site_ = define_model(graph.name.empty() ? "openvino model" : graph.name, runtime_name);
  if (graph.nodes.empty()) return;
  for (const Node& node : graph.nodes) {
    if (!node.is_constant) nodes_.emplace(itt::string_handle(node.name.c_str()), sites_.size());
    sites_.push_back(node.is_constant ? 0 : recorder::define(site_of(node, site_)));
  }
  recorder::write(file_of(graph, site_));
  if (recorder::marks_runs()) warning_ = warning_if_lowered(graph);
  if (!is_recorded_from_start()) return;
  common_shapes_ = define_shapes(graph);
  has_fixed_shapes_ = openvino::has_fixed_shapes(graph);
  if (!has_fixed_shapes_) declared_ = std::move(graph);
}

void WatchedModel::write_warning() {
  const int64_t trace = sessions << 32 | recorder::epoch();
  if (warning_ && warned_trace_.exchange(trace) != trace) warn(*warning_);
}

void WatchedModel::warn_again_in_new_session() {
  if (!attachment.is_from_outside) ++sessions;
}

std::optional<size_t> WatchedModel::node_named(const itt::String* name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? std::nullopt : std::optional(found->second);
}

ShapeIds WatchedModel::shapes_of_run(const Plugin& plugin, const Request* request, const std::vector<Dims>& inputs) {
  auto lock = lock_probes();
  if (const auto known = shapes_by_inputs_.find(inputs); known != shapes_by_inputs_.end()) return known->second;
  lock.unlock();
  if (!allowance.has_time_left()) {
    static constinit std::atomic_flag has_warned;
    warn_of_unread_shapes(has_warned,
                          "the inputs had so many shapes that reading all of them would have slowed the program");
    return common_shapes_;
  }
  const int64_t start_ns = now_ns();
  auto graph = plugin.graph_of(plugin.compiled_model_of(request));
  const bool is_of_this_run = graph && graph->nodes.size() == sites_.size() && ran_on(*graph, inputs);
  if (graph && !is_of_this_run) {
    static constinit std::atomic_flag has_warned;
    warn_of_unread_shapes(has_warned,
                          "another thread ran the model on other shapes before those of a run could be read");
  }
  ShapeIds shapes = is_of_this_run
                        ? define_shapes(with_repeatable_shapes(std::move(*graph), declared_ ? &*declared_ : nullptr))
                        : common_shapes_;
  allowance.spend(now_ns() - start_ns);
  if (!is_of_this_run) return shapes;
  lock.lock();
  if (shapes_by_inputs_.size() == most_remembered_shapes) shapes_by_inputs_.clear();
  return shapes_by_inputs_[inputs] = std::move(shapes);
}

}  // namespace opscope::openvino
