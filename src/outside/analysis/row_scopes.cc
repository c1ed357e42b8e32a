#include "outside/analysis/row_scopes.h"

#include <map>
#include <ranges>
#include <unordered_map>

#include "outside/runtimes/node_paths.h"
#include "outside/runtimes/runtime.h"
#include "outside/trace/path_sites.h"

namespace opscope {
namespace {

// An operator of a graph. Its path is absent for as long as it is unknown.
struct PlacedOperator {
  Row* row = nullptr;
  std::optional<std::string> path;
};

// The path of a module of an eager framework.
std::string_view path_of_module(const Trace& trace, const Site& module) {
  if (states_path(module)) return module.name;
  if (const Site& stated = trace.sites[module.parent]; states_path(stated)) return stated.name;
  // The outermost module has no path, so it is named after its class.
  const bool is_outermost = module.id == module.model || module.role != Role::work || module.name == module.type;
  return is_outermost ? std::string_view() : module.name;
}

// The runtime and the result may both be null.
auto name_reader_of(const Runtime* runtime) { return runtime != nullptr ? runtime->layers.path_in_name : nullptr; }

std::string path_of_layer(const SourceLayer& layer) {
  const auto read = name_reader_of(runtime_of_dialect(layer.dialect));
  return layer.scope.empty() && read != nullptr ? read(layer.name, {}).value_or("") : layer.scope;
}

// An operator stands where its main layer does. One that runs a whole part of the model has no main layer.
std::string path_of_layers(const Row& row, const ResolvedModel& model, const ResolvedOperator& op) {
  std::string path = path_of_layer(model.layers[op.layers[0]]);
  if (row.kind != Kind::compiled && !is_delegate_call(row)) return path;
  for (const uint32_t layer : op.layers) path.resize(common_path(path, path_of_layer(model.layers[layer])).size());
  return path;
}

// Puts each operator that the runtime inserted with the neighbour whose tensor it converts.
void place_by_tensors(const Trace& trace, std::vector<PlacedOperator>& graph) {
  using ByTensor = std::unordered_map<std::string_view, const PlacedOperator*>;
  ByTensor writers;
  ByTensor readers;
  const auto add_edges = [&](const PlacedOperator& op) {
    for (const std::string& name : trace.sites[op.row->site].outputs) writers.try_emplace(name, &op);
    for (const std::string& name : trace.sites[op.row->site].inputs) readers.try_emplace(name, &op);
  };
  const auto neighbour = [](const ByTensor& known, const std::vector<std::string>& tensors) -> const PlacedOperator* {
    const auto found = tensors.empty() || tensors[0].empty() ? known.end() : known.find(tensors[0]);
    return found == known.end() ? nullptr : found->second;
  };
  const auto place = [&](PlacedOperator& op) {
    if (op.path || op.row->inserted == 0) return;
    const Site& site = trace.sites[op.row->site];
    const PlacedOperator* before = neighbour(writers, site.inputs);
    const PlacedOperator* after = neighbour(readers, site.outputs);
    const bool serves_next =
        after != nullptr && (before == nullptr || dialect_of(site).prepares_next_input(site.type) ||
                             (has_macs(after->row->kind) && !has_macs(before->row->kind)));
    const PlacedOperator* served = serves_next ? after : before;
    if (served == nullptr) return;
    op.path = served->path;
    add_edges(op);
  };
  for (const PlacedOperator& op : graph) {
    if (op.path) add_edges(op);
  }
  // Inserted operators may form a chain, which can be followed from either of its ends.
  std::ranges::for_each(graph, place);
  std::ranges::for_each(graph | std::views::reverse, place);
}

using LayersOfProfile = std::unordered_map<std::string_view, const SourceLayer*>;

// The layers of the model that was given for an imported profile, by name.
LayersOfProfile layers_of_profile(const Trace& trace) {
  LayersOfProfile layers;
  if (!trace.model || trace.source.runtime.empty()) return layers;
  for (const SourceLayer& layer : trace.model->layers) layers.try_emplace(layer.name, &layer);
  return layers;
}

// Matching may miss an operator that is named after its layer, with something added after a '/'.
void place_by_layers_names(const Trace& trace, const LayersOfProfile& layers, std::vector<PlacedOperator>& graph) {
  for (auto& [row, path] : graph) {
    const std::string_view name = trace.sites[row->site].name;
    const auto found = path ? layers.end() : layers.find(name.substr(0, name.find('/')));
    if (found != layers.end()) path = path_of_layer(*found->second);
  }
}

void place_by_names(const Trace& trace, std::vector<PlacedOperator>& graph) {
  // The types in an imported profile may be guesses, so the runtime that wrote it knows its names best.
  const auto of_profile = name_reader_of(find_runtime(trace.source.runtime));
  for (auto& [row, path] : graph) {
    const Site& site = trace.sites[row->site];
    if (path || stands_for_call(trace.sites[site.parent])) continue;
    const auto read = of_profile != nullptr ? of_profile : name_reader_of(runtime_of_dialect(site.dialect));
    // In a trace from an unknown tool, a name with slashes may well be that of a file or a request.
    const bool is_from_unknown_tool = trace.source.runtime == unknown_runtime;
    if (read != nullptr && !(is_from_unknown_tool && row->kind == Kind::other))
      path = read(site.name, trace.sites[site.parent]);
    if (path) continue;
    // The order is weak evidence, since both neighbours may be calls of one module. It never places heavy work.
    const bool is_heavy = has_macs(row->kind) || row->kind == Kind::compiled;
    const bool has_no_paths = row->inserted == 0 && (read == nullptr || is_from_unknown_tool);
    if (has_no_paths || (is_heavy && !is_transformer_block(trace.sites[site.parent]))) path.emplace();
  }
}

// Puts the rest in the innermost module that holds both the operator that ran before and the one that ran after. One
// that only prepares an input goes with the latter.
void place_by_order(const Trace& trace, std::vector<PlacedOperator>& graph) {
  std::string_view before;
  auto unplaced = graph.begin();
  for (auto op = graph.begin(); op != graph.end(); ++op) {
    if (!op->path) continue;
    if (unplaced != op) {
      const std::string_view between = common_path(before.substr(0, longest_path_bytes), *op->path);
      for (; unplaced != op; ++unplaced) {
        Row& row = *unplaced->row;
        row.scope = std::next(unplaced) == op && dialect_of(row).prepares_next_input(row.type) ? *op->path : between;
      }
    }
    before = op->row->scope = *op->path;
    ++unplaced;
  }
  for (const auto& [row, path] : graph) {
    const Site& block = trace.sites[trace.sites[row->site].parent];
    if (!path && is_transformer_block(block) && common_path(block.name, row->scope) != block.name)
      row->scope = block.name;
  }
}

// A call in a compiled graph is known by its scope, and by a number if that has several calls of one name.
void name_calls_by_scopes(const Trace& trace, const std::vector<PlacedOperator>& graph) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Row*>> alike;
  for (const auto& [row, path] : graph) {
    if (stands_for_call(trace.sites[trace.sites[row->site].parent])) alike[{row->scope, row->name}].push_back(row);
  }
  for (const auto& [key, rows] : alike) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string& scope = rows[i]->scope;
      rows[i]->inside = rows.size() == 1 ? scope : fmt::format("{} #{}", scope.empty() ? "call" : scope, i + 1);
    }
  }
}

}  // namespace

void add_scopes(std::vector<Row>& rows, const Trace& trace) {
  std::vector<const ResolvedOperator*> resolved(trace.sites.size());
  if (trace.model) {
    for (const ResolvedOperator& op : trace.model->operators) resolved[op.site] = &op;
  }
  std::map<std::pair<uint32_t, std::string_view>, std::vector<PlacedOperator>> graphs;  // by model and phase
  for (Row& row : rows) {
    if (row.level != Level::op) continue;
    const Site& site = trace.sites[row.site];
    const Site& parent = trace.sites[site.parent];
    if (const ResolvedOperator* op = resolved[row.site]; op != nullptr && !op->layers.empty()) {
      graphs[{site.model, site.phase}].push_back({&row, path_of_layers(row, *trace.model, *op)});
    } else if (stands_for_call(parent)) {
      const Site& stated = trace.sites[parent.parent];
      graphs[{site.model, site.phase}].push_back(
          {&row, states_path(stated) ? std::optional(stated.name) : std::nullopt});
    } else if (parent.level == Level::scope && !is_transformer_block(parent)) {
      row.scope = path_of_module(trace, parent);
    } else if (!is_delegate_call(site) && !is_shared_site(site)) {
      graphs[{site.model, site.phase}].push_back({&row});
    }
  }
  const LayersOfProfile layers = layers_of_profile(trace);
  for (auto& [key, graph] : graphs) {
    place_by_layers_names(trace, layers, graph);
    if (std::ranges::any_of(graph, [](const PlacedOperator& op) { return op.row->inserted > 0; }))
      place_by_tensors(trace, graph);
    place_by_names(trace, graph);
    place_by_order(trace, graph);
    name_calls_by_scopes(trace, graph);
  }
}

}  // namespace opscope
