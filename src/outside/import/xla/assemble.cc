#include "outside/import/xla/assemble.h"

#include <fmt/ranges.h>

#include "common/base/saturating.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/graph/xla_operators.h"
#include "outside/import/xla/hlo_operators.h"
#include "outside/import/xla/runs.h"
#include "outside/trace/path_sites.h"

namespace opscope::xla {
namespace {

void sort_by_start(std::vector<Event>& events) {
  std::ranges::stable_sort(events, {},
                           [](const Event& event) { return std::pair(event.start_ns, -event.duration_ns); });
}

// An operation on a GPU may have no event on the host. The calls that launched its kernels then stand for it.
void add_launching_operators(Events& events) {
  std::vector<bool> has_events(events.labels.size());
  for (const Event& event : events.all) has_events[event.label] = true;
  std::vector<Event> operators;
  std::map<uint32_t, std::pair<size_t, std::optional<int64_t>>> latest_on_lane;  // an index, and Launcher::call
  for (const Event& event : events.all) {
    const auto found = events.launchers.find(event.link);
    if (events.label_of(event).role != EventRole::launch || found == events.launchers.end()) continue;
    const auto [label, call] = found->second;
    if (label == 0 || has_events[label]) continue;
    const auto latest = latest_on_lane.find(event.lane);
    if (latest != latest_on_lane.end() && operators[latest->second.first].label == label &&
        latest->second.second == call) {
      Event& same = operators[latest->second.first];
      same.duration_ns = std::max(same.duration_ns, event.end_ns() - same.start_ns);
    } else {
      latest_on_lane[event.lane] = {operators.size(), call};
      operators.push_back(
          {.start_ns = event.start_ns, .duration_ns = event.duration_ns, .lane = event.lane, .label = label});
    }
  }
  if (operators.empty()) return;
  events.all.insert(events.all.begin(), operators.begin(), operators.end());
  sort_by_start(events.all);
}

class Assembler {
 public:
  explicit Assembler(Events& events)
      : events_(events), builder_(events.builder), trace_(events.builder.trace), meanings_(events.labels.size()) {}

  void assemble() {
    const std::vector<bool> has_bodies = describe_hlo_operations();
    const Executions executions = find_executions(events_, has_bodies);
    runs_ = find_runs(events_, executions.all, trace_.notices);
    add_runs();
    std::vector<bool> is_run(events_.all.size());
    for (const FoundRun& run : runs_) {
      if (run.event != nullptr) is_run[static_cast<size_t>(run.event - events_.all.data())] = true;
    }
    for (size_t i = 0; i < events_.all.size(); ++i) {
      if (!is_run[i]) add_span(events_.all[i]);
    }
    add_pool_work(executions.pool_work);
    warn_of_missing_programs();
  }

 private:
  // What the events of one label become.
  struct Meaning {
    std::optional<HloOperator> described;
    uint32_t site = 0;
    uint32_t shapes = 0;
  };

  // Returns, for each label, whether its operation only runs others.
  std::vector<bool> describe_hlo_operations() {
    std::vector<std::map<std::string_view, uint32_t>> labels_by_module(events_.modules.size());
    for (uint32_t i = 0; i < events_.labels.size(); ++i) {
      const Label& label = events_.labels[i];
      if (label.role == EventRole::hlo_operation) labels_by_module[label.module][label.name] = i;
    }
    std::vector<bool> has_bodies(events_.labels.size());
    for (size_t i = 0; i < labels_by_module.size(); ++i) {
      const Module& module = events_.modules[i];
      const auto stored = events_.hlo_by_name.find(fmt::format("{}({})", module.name, module.program_id.value_or(-1)));
      const auto program = stored == events_.hlo_by_name.end() ? std::nullopt : parse_hlo(stored->second);
      if (!program) lacking_programs_.insert(module.name);
      std::set<std::string_view> executed;
      for (const auto& [name, label] : labels_by_module[i]) executed.insert(name);
      auto described = describe_operators(program.value_or(HloModule()), executed);
      for (const auto& [name, label] : labels_by_module[i]) {
        const auto found = described.find(name);
        // An instruction is named after its opcode or its source, with a number after a dot.
        const HloOperator& known = meanings_[label].described.emplace(
            found != described.end() ? std::move(found->second)
                                     : HloOperator{std::string(name.substr(0, name.find('.')))});
        has_bodies[label] = kind_of(known.type) == Kind::control || known.type == "cond";
      }
    }
    return has_bodies;
  }

  uint32_t add_site(Site site) {
    site.id = static_cast<uint32_t>(trace_.sites.size());
    return trace_.sites.emplace_back(std::move(site)).id;
  }

  uint32_t add_model(std::string name) {
    const uint32_t id = add_site(site_of_runs(Role::run));
    trace_.sites[id].name = std::move(name);
    trace_.sites[id].type = trace_.source.runtime;
    return trace_.sites[id].model = id;
  }

  // Each module or function is a model. Steps are the runs of the whole program, which may call several.
  void add_runs() {
    module_sites_.resize(events_.modules.size());
    std::map<uint32_t, uint32_t> function_sites;
    for (const FoundRun& run : runs_) {
      uint32_t site = 0;
      if (run.event == nullptr) {
        uint32_t& known = module_sites_[run.module];
        site = known = known != 0 ? known : add_model(events_.modules[run.module].name);
      } else if (const Label& label = events_.label_of(*run.event); label.role == EventRole::function_call) {
        uint32_t& known = function_sites[run.event->label];
        site = known = known != 0 ? known : add_model(label.name);
      }
      trace_.runs.push_back({.start_ns = run.start_ns, .end_ns = run.end_ns, .warm_up = run.compiled, .site = site});
    }
  }

  // A function's operators run on any thread, so only their time says whose they are.
  uint32_t function_at(int64_t time_ns) const {
    const FoundRun* run = run_at(runs_, time_ns);
    return run != nullptr ? trace_.runs[static_cast<size_t>(run - runs_.data())].site : 0;
  }

  uint32_t site_of_hlo(const Event& event) {
    const Label& label = events_.label_of(event);
    Meaning& meaning = meanings_[event.label];
    const uint32_t model = events_.is_from_tensorflow ? function_at(event.start_ns) : module_sites_[label.module];
    meaning.shapes = builder_.shapes(std::move(meaning.described->shapes));
    return add_site({.name = label.name,
                     .type = meaning.described->type,
                     .parent = builder_.site(Level::scope, meaning.described->path, path_type, dialects::plain),
                     .model = model,
                     .dialect = std::string(dialect_name)});
  }

  // Two functions may both have a node of one name, and each gets a site.
  uint32_t site_of_tensorflow(const Event& event) {
    const Label& label = events_.label_of(event);
    const uint32_t model = function_at(event.start_ns);
    uint32_t& known = tensorflow_sites_[{event.label, model}];
    if (known == 0)
      known = add_site(
          {.name = label.name, .type = label.type, .model = model, .dialect = std::string(dialects::tensorflow)});
    return known;
  }

  // Whether the event is of one of TensorFlow's operators, and not only the frame around a program's operations.
  bool is_tensorflow_operator(const Label& label) const {
    if (label.role == EventRole::eager_operator) return true;
    return label.role == EventRole::graph_operator && events_.is_from_tensorflow &&
           (events_.modules.empty() || !one_of(label.type, {"XlaLaunch", "_XlaRun"}));
  }

  uint32_t site_of(const Event& event) {
    const Label& label = events_.label_of(event);
    switch (label.role) {
      case EventRole::hlo_operation: return site_of_hlo(event);
      case EventRole::kernel: return builder_.site(Level::kernel, label.name, "kernel", dialects::plain);
      case EventRole::transfer: return builder_.site(Level::transfer, label.name, label.name, dialects::plain);
      case EventRole::launch: return builder_.site(Level::api, label.name, label.name, dialects::plain);
      default: break;
    }
    const std::string name = label.type.empty() ? label.name : fmt::format("{}:{}", label.name, label.type);
    return builder_.site(Level::scope, name, name.starts_with('$') ? "python" : "annotation", dialects::plain);
  }

  void add_span(const Event& event) {
    const Label& label = events_.label_of(event);
    // The executor's own events enclose the runs. As scopes, each would count for whichever run it began in.
    if (label.role == EventRole::end_marker || label.role == EventRole::completion || label.role == EventRole::executor)
      return;
    Meaning& meaning = meanings_[event.label];
    if (is_tensorflow_operator(label)) {
      meaning.site = site_of_tensorflow(event);
    } else if (meaning.site == 0) {
      meaning.site = site_of(event);
    }
    builder_.add(event.lane, event.start_ns, event.duration_ns, meaning.site,
                 event.shapes != 0 ? event.shapes : meaning.shapes, event.link);
  }

  // Operators keep the times that the profiler gave them, so the pool's time gets rows of its own.
  void add_pool_work(const std::vector<PoolWork>& pool_work) {
    std::map<uint32_t, int64_t> by_label;
    int64_t pool_ns = 0;
    for (const PoolWork& work : pool_work) {
      const int64_t duration_ns = work.end_ns - work.start_ns;
      const uint32_t site = builder_.site(Level::kernel, events_.labels[work.label].name, "thread pool",
                                          dialects::plain, trace_.sites[meanings_[work.label].site].parent);
      builder_.add(work.lane, work.start_ns, duration_ns, site);
      if (const FoundRun* run = run_at(runs_, work.start_ns); run == nullptr || run->compiled) continue;
      by_label[work.label] = add(by_label[work.label], duration_ns);
      pool_ns = add(pool_ns, duration_ns);
    }
    int64_t runs_ns = 0;
    for (const Run& run : trace_.runs) runs_ns = add(runs_ns, run.warm_up ? 0 : run.duration_ns());
    if (runs_ns == 0 || pool_ns <= runs_ns / 20) return;
    const uint32_t longest = std::ranges::max_element(by_label, {}, [](const auto& sum) { return sum.second; })->first;
    trace_.notices.push_back(Warning{
        "work-after-event",
        fmt::format("some operations, above all {}, went on working in a thread pool after their events had ended, so "
                    "their times are too low; that work took {} of the runs, and is unattributed and listed as kernels",
                    events_.labels[longest].name,
                    format_share(std::min(static_cast<double>(pool_ns) / static_cast<double>(runs_ns), 1.0)))});
  }

  void warn_of_missing_programs() {
    if (lacking_programs_.empty()) return;
    const size_t others = lacking_programs_.size() - 1;
    trace_.notices.push_back(Warning{
        "no-program",
        fmt::format("the file lacks the compiled program of {}{}, so its operations have no scopes, shapes or MACs; {}",
                    *lacking_programs_.begin(), others > 0 ? fmt::format(" and of {} more", others) : "",
                    events_.modules[0].program_id ? "keep the profiler's option enable_hlo_proto on"
                                                  : "they are in the .xplane.pb that the profiler wrote too")});
  }

  Events& events_;
  TraceBuilder& builder_;
  Trace& trace_;
  std::vector<Meaning> meanings_;
  std::vector<FoundRun> runs_;  // in the order of Trace::runs
  std::vector<uint32_t> module_sites_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> tensorflow_sites_;  // by label and model
  std::set<std::string_view> lacking_programs_;
};

}  // namespace

Trace assemble(Events events) {
  sort_by_start(events.all);
  if (!events.launchers.empty()) add_launching_operators(events);
  Trace& trace = events.builder.trace;
  trace.source.runtime = events.is_from_tensorflow ? "tensorflow" : "xla";
  Assembler(events).assemble();
  if (!events.planes_left_out.empty()) {
    trace.source.accelerated = true;
    trace.notices.push_back(
        Warning{"device-left-out", fmt::format("the work of {} is left out, because opscope reads only the planes of "
                                               "the host and of GPUs",
                                               *events.planes_left_out.begin())});
  }
  return std::move(trace);
}

}  // namespace opscope::xla
