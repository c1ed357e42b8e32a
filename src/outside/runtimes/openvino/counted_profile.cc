// Makes a trace from OpenVINO's own counters. They hold only each node's mean, so every run is divided among the nodes
// in the same shares.

#include "common/runtimes/openvino/counted_profile.h"

#include <set>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/runtimes/openvino/node_records.h"
#include "outside/runtimes/openvino/parts.h"

namespace opscope::openvino {
namespace {

// A node that only shares memory has no work to time.
std::optional<Warning> warn_of_untimed(const RuntimeGraph& graph, const Trace& trace) {
  std::set<std::string_view> timed;
  for (const Site& site : trace.sites) timed.insert(site.name);
  std::vector<std::string> names;
  for (const Node& node : graph.nodes) {
    if (node.is_constant || node.is_view || one_of(node.type, {"Input", "Output", "Reshape"})) continue;
    if (!timed.contains(node.name)) names.push_back(fmt::format("\"{}\"", node.name));
  }
  if (names.empty()) return std::nullopt;
  constexpr size_t most_named = 20;
  const std::string rest = names.size() > most_named ? fmt::format(" and {} more", names.size() - most_named) : "";
  return Warning{
      "nodes-not-timed",
      fmt::format("OpenVINO's counters have no time for {}, which took under 1 µs or did not need to run: {}{}",
                  plural(std::ssize(names), "node"),
                  fmt::join(std::span(names).first(std::min(names.size(), most_named)), ", "), rest)};
}

}  // namespace

Result<Trace> read_counted_profile(const Finished& finished) {
  const MappedFile file = TRY(MappedFile::open(finished.runtime_profile));
  const auto profile = TRY(wire::decode<CountedProfile>(file.bytes()));
  const RuntimeGraph graph = TRY(decode_runtime_graph(profile.graph));
  std::map<std::string_view, const Node*> nodes;
  for (const Node& node : graph.nodes) nodes[node.name] = &node;

  Trace trace;
  std::vector<double> means_ns;  // of the sites from 1 on
  double run_ns = 0;
  for (const auto& [name, mean_ns] : profile.nodes) {
    const auto node = nodes.extract(name);
    if (node.empty() || node.mapped()->is_constant || mean_ns <= 0) continue;
    const auto id = static_cast<uint32_t>(trace.sites.size());
    trace.sites.emplace_back(site_of(*node.mapped(), 0)).id = id;
    trace.shapes.emplace_back(shapes_of(*node.mapped())).id = id;
    run_ns += means_ns.emplace_back(mean_ns);
  }
  run_ns = std::max(run_ns, profile.mean_run_ns);

  Lane& lane = trace.lanes.emplace_back(Lane{.process = 1, .thread = 1});
  for (const auto& run : profile.runs) {
    trace.runs.push_back({.start_ns = run.start_ns, .end_ns = run.start_ns + run.duration_ns});
    int64_t start_ns = run.start_ns;
    for (uint32_t id = 1; id <= means_ns.size(); ++id) {
      const auto duration_ns = static_cast<int64_t>(means_ns[id - 1] / run_ns * static_cast<double>(run.duration_ns));
      lane.add(std::exchange(start_ns, start_ns + duration_ns), duration_ns, id, id);
    }
  }
  trace.model_files.push_back(file_of(graph, 0));
  trace.notices.push_back(Warning{"mean-times-only",
                                  "OpenVINO's counters give only each node's mean, in whole microseconds, so the rows' "
                                  "spread and the timeline are not measured"});
  if (const auto untimed = warn_of_untimed(graph, trace)) trace.notices.push_back(*untimed);
  return trace;
}

}  // namespace opscope::openvino
