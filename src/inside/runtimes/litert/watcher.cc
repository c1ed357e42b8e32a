// The interpreter reports no event for a call of the XNNPACK delegate, but the delegate reports its operators after
// they have run. So the call's span runs from the interpreter's last event before that report to its next event.

#include "inside/runtimes/litert/watcher.h"

#include "common/graph/instructions.h"
#include "inside/probe/observing.h"
#include "inside/runtimes/litert/probe.h"

namespace opscope::litert {
namespace {

// Marks the events that a Watcher tracks. LiteRT's own handles are small or close to UINT32_MAX, so none clashes.
constexpr uint32_t our_handle = 0x7fff'0ff5;

[[gnu::tls_model("initial-exec")]] constinit thread_local Watcher* in_delegate = nullptr;

std::shared_ptr<const OpenedModel> open_model(std::string name, std::string_view bytes) {
  return std::make_shared<OpenedModel>(OpenedModel{std::move(name), tflite::parse(bytes).value_or(tflite::Model())});
}

}  // namespace

std::shared_ptr<const OpenedModel> open_model_file(const char* path) {
  const auto file = MappedFile::open(path);
  return open_model(Path(path).filename(), file ? file->bytes() : "");
}

std::shared_ptr<const OpenedModel> open_model_bytes(std::string_view bytes) {
  return open_model("model in memory", bytes);
}

int read_clock(clockid_t clock, timespec* time) {
  const int result = clock_gettime(clock, time);
  if (in_delegate == nullptr) return result;
  Watcher::ClockReading& reading = in_delegate->readings_.emplace_back();
  reading.ns = time->tv_sec * 1'000'000'000 + time->tv_nsec;
  reading.take();
  return result;
}

Watcher::Watcher(std::shared_ptr<const OpenedModel> model, LiveSubgraphs live)
    : opened_(std::move(model)), live_(std::move(live)) {
  for (const tflite::Subgraph& subgraph : opened_->structure.subgraphs)
    node_counts_.emplace(node_counts_.size(), subgraph.nodes.size());
  if (!recorder::marks_runs()) return;  // For a worker, the command reads the model's file itself.
  model_ = define_model(opened_->name, probe.runtime);
  recorder::write(ModelFile{model_, wire::encode(opened_->structure), StoredModelFormat::tflite});
}

uint32_t Watcher::define_node(const char* type, size_t index, int64_t subgraph) const {
  return recorder::define(Site{.name = instruction_name(type, index),
                               .type = type,
                               .parent = events_.empty() ? 0 : events_.back().site,
                               .model = model_,
                               .subgraph = static_cast<uint32_t>(subgraph),
                               .dialect = std::string(dialects::tflite)});
}

uint32_t Watcher::begin_event(const char* tag, int type, int64_t node, int64_t subgraph, uint32_t handle,
                              bool marks_runs) {
  if (tag == nullptr || (events_.empty() && !recorder::enabled())) return handle;
  if (type == default_event && std::string_view(tag) == "Invoke") {
    const bool is_run = marks_runs && events_.empty() && model_ != 0;
    events_.push_back({handle, events_.empty() ? 0 : events_.back().site, subgraph});
    if (subgraph >= 0 && subgraph < std::ssize(live_))
      events_.back().shapes = LiveShapes(opened_->structure.subgraphs[subgraph], *live_[subgraph]);
    if (is_run) last_run_ = events_.back().run = OpenRun(model_);
    await_delegate();
    return our_handle;
  }
  if (type != node_event || events_.empty()) return handle;
  write_delegate();
  events_.back().last_node = node;
  uint32_t& site = nodes_[{subgraph, node}];
  if (site == 0) site = define_node(tag, node, subgraph);
  if (counters::active()) counting_.emplace_back(site);
  events_.push_back({handle, site, subgraph, true});
  events_.back().span = recorder::OpenSpan(site);
  return our_handle;
}

uint32_t Watcher::end_event(uint32_t handle) {
  if (handle != our_handle || events_.empty()) return handle;
  write_delegate();
  const Event event = events_.back();
  event.span.end();
  event.run.end();
  events_.pop_back();
  if (counters::active() && event.is_node) counting_.pop_back();
  // A node's shapes are read after it has run, because some nodes set those of their outputs only then.
  if (event.is_node) event.span.set_shapes(events_.back().shapes.after_node(events_.back().last_node, event.site));
  if (event.is_node && tensor_observer != nullptr) [[unlikely]]
    events_.back().shapes.show_outputs(events_.back().last_node, event.site, *tensor_observer);
  return event.handle;
}

void Watcher::await_delegate() {
  if (events_.empty() || events_.back().is_node || delegate_ != nullptr) return;
  readings_.clear();
  in_delegate = this;
  interval_start_ = recorder::ticks();
}

void Watcher::add_event(const char* tag, int type, uint64_t microseconds) {
  if ((type != delegate_event && type != profiled_delegate_event) || tag == nullptr) return;
  if (events_.empty() || events_.back().is_node) return;
  in_delegate = nullptr;
  if (delegate_ == nullptr) {
    const int64_t subgraph = events_.back().subgraph;
    delegate_ = &delegates_[{subgraph, events_.back().last_node}];
    if (delegate_->site == 0)
      delegate_->site = define_node("TfLiteXNNPackDelegate", node_counts_[subgraph]++, subgraph);
  }
  std::vector<DelegateOperator>& operators = delegate_->operators;
  const size_t place = microseconds_.size();
  microseconds_.push_back(static_cast<int64_t>(microseconds));
  if (place < operators.size() && operators[place].type == tag) return;
  operators.resize(place);
  const std::string name =
      fmt::format("{} #{}", tag, std::ranges::count(operators, std::string_view(tag), &DelegateOperator::type) + 1);
  operators.push_back({tag, recorder::define(Site{.name = name,
                                                  .type = tag,
                                                  .parent = delegate_->site,
                                                  .model = model_,
                                                  .dialect = std::string(dialects::xnnpack)})});
}

// Writes the spans of the delegate call that has just ended, if there was one. An operator such as Concatenate has
// several parts, and XNNPACK reads the clock after each. The whole microseconds that the delegate reported show which
// readings belong to which operator.
void Watcher::write_delegate() {
  in_delegate = nullptr;
  const Delegate* delegate = std::exchange(delegate_, nullptr);
  if (delegate == nullptr) return;
  const uint64_t end = recorder::ticks();
  const uint32_t shapes = events_.back().shapes.after_delegate(delegate->site);
  recorder::add_span(delegate->site, interval_start_, end, shapes);
  // Other delegates do not read the clock for each operator, so their operators get no spans.
  const size_t operators = readings_.size() > microseconds_.size() ? microseconds_.size() : 0;
  for (size_t op = 0, at = 0, spare = readings_.size() - operators - 1; op < operators; ++op) {
    const ClockReading& before = readings_[at++];
    for (; spare > 0 && (readings_[at].ns - before.ns) / 1000 + 1 < microseconds_[op]; --spare) ++at;
    add_span_between(before, readings_[at], delegate->operators[op].site, shapes);
  }
  microseconds_.clear();
}

}  // namespace opscope::litert
