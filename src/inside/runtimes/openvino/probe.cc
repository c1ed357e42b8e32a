#include "inside/runtimes/openvino/probe.h"

#include "common/tracefile/intern.h"
#include "inside/probe/breadcrumb.h"
#include "inside/probe/copies.h"
#include "inside/probe/counters.h"
#include "inside/probe/patch.h"
#include "inside/probe/runs.h"
#include "inside/probe/scoped.h"
#include "inside/runtimes/openvino/watched_model.h"

namespace opscope::openvino {
namespace {

constinit Copies<Plugin> plugins;

// The nodes of one inference. Their spans are written after it has ended, because only then are their shapes known.
class Inference {
 public:
  Inference(const WatchedModel& model, bool is_recorded) : model_(model), is_recorded_(is_recorded) {
    if (is_recorded) calls_.reserve(model.node_count());
  }

  // The nodes in the body of an If or a Loop are not in the runtime model, so they count as part of that node.
  void begin_node(const itt::String* name) {
    if (depth_++ != 0) return;
    running_ = name;
    if (!is_recorded_) return;
    calls_.push_back({name});
    if (counters::active()) counting_.emplace(site_of(name));
    calls_.back().start = recorder::ticks();
  }

  void end_node() {
    if (depth_ == 0) return;
    if (--depth_ != 0) return;
    running_ = nullptr;
    if (!is_recorded_) return;
    calls_.back().end = recorder::ticks();
    counting_.reset();
  }

  void describe(Position& position) const {
    if (running_ != nullptr) position.add_operator().name.add(running_->text);
  }

  bool has_seen_nodes() const { return !calls_.empty(); }

  void write_spans(const ShapeIds& shapes) const {
    for (const Call& call : calls_) {
      const auto node = model_.node_named(call.name);
      const uint32_t site = node ? model_.site_of_node(*node) : site_of(call.name);
      recorder::add_span(site, call.start, std::max(call.start, call.end), node && shapes ? (*shapes)[*node] : 0);
    }
  }

 private:
  struct Call {
    const itt::String* name;
    uint64_t start = 0;
    uint64_t end = 0;
  };

  uint32_t site_of(const itt::String* name) const;

  const WatchedModel& model_;
  const bool is_recorded_;
  size_t depth_ = 0;
  const itt::String* running_ = nullptr;
  std::vector<Call> calls_;
  std::optional<counters::Scope> counting_;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Inference* current = nullptr;

// A site for work whose type and cost are unknown.
uint32_t unseen_site(const WatchedModel& model, std::string_view name) {
  return recorder::intern(recorder::Fingerprint().add(runtime_name).add(model.site()).add(name), [&] {
    return Site{
        .name = std::string(name), .type = "unseen", .model = model.site(), .dialect = std::string(dialects::plain)};
  });
}

uint32_t Inference::site_of(const itt::String* name) const {
  const auto node = model_.node_named(name);
  return node ? model_.site_of_node(*node)
              : unseen_site(model_, name != nullptr ? name->text : "a node without a name");
}

void begin_node(const itt::String* name) {
  if (current != nullptr) current->begin_node(name);
}

void end_node() {
  if (current != nullptr) current->end_node();
}

constexpr itt::Subscriber node_events{"ov::op::cpu::details", begin_node, end_node};

void run_as_one_operator(void (*real)(Request*), Request* request, const WatchedModel& model) {
  const Invocation invocation(model.site());
  const recorder::Scope span(unseen_site(model, "operators that cannot be seen"));
  try {
    real(request);
  } catch (...) {
    invocation.fail();
    throw;
  }
}

void run_and_record(void (*real)(Request*), Request* request, const Plugin& plugin, WatchedModel& model,
                    Inference& inference) {
  const auto inputs = model.has_fixed_shapes() ? std::nullopt : plugin.input_shapes_of(request);
  {
    const Invocation invocation(model.site());
    try {
      real(request);
    } catch (...) {
      invocation.fail();
      inference.write_spans(model.common_shapes());
      throw;
    }
  }
  // A run may change a request's input tensors: it joins a batch of them, and resizes one that is also an output.
  const bool knows_inputs = inputs && inference.has_seen_nodes() && inputs == plugin.input_shapes_of(request);
  inference.write_spans(knows_inputs ? model.shapes_of_run(plugin, request, *inputs) : model.common_shapes());
}

void infer(void (*real)(Request*), Request* request) {
  if (!recorder::is_open()) return real(request);
  const Plugin& plugin = plugins.at(real);
  const std::shared_ptr<WatchedModel> model = WatchedModel::of(plugin, request);
  const bool is_recorded = recorder::enabled();
  if (is_recorded) model->write_warning();
  if (model->node_count() == 0)
    return is_recorded && recorder::marks_runs() ? run_as_one_operator(real, request, *model) : real(request);
  Inference inference(*model, is_recorded);
  const Scoped running(current, &inference);
  const Breadcrumb breadcrumb([&](Position& position) { inference.describe(position); });
  is_recorded ? run_and_record(real, request, plugin, *model, inference) : real(request);
}

// A worker that cannot see nodes leaves them to OpenVINO's own counters. A recorded program's runs are still timed.
Result<> attach(const Library& library) {
  const Plugin plugin = TRY(Plugin::open(library));
  if (const std::string reason = plugin.why_nodes_are_unseen(); !reason.empty() && !recorder::marks_runs())
    return fail(ErrorId::unsupported, reason);
  plugins.add(library, plugin);
  return replace<infer>(library, plugin.infer_slot());
}

// OpenVINO looks for ITT's collector before it loads a plugin. A worker loads OpenVINO before it starts any thread.
Result<> attach_to_core(const Library& /*library*/) {
  if (!recorder::marks_runs()) itt::become_collector();
  return {};
}

constexpr auto all_probes = std::to_array<Probe>({
    {.runtime = runtime_name, .symbols = "get_openvino_version", .attach = attach_to_core},
    {.runtime = runtime_name,
     .symbols = "create_plugin_engine",
     .attach = attach,
     .misses_when_late = "its nodes, if it had been used before the first session or is older than 2026.4",
     .recognises = Plugin::is_for_cpu,
     .misses_when_attached = "",  // Each model that runs gets a warning.
     .catch_up = WatchedModel::warn_again_in_new_session,
     .itt_subscriber = &node_events},
});

}  // namespace

std::span<const Probe> probes() { return all_probes; }

}  // namespace opscope::openvino
