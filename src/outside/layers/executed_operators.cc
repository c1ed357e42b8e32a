#include "outside/layers/executed_operators.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

namespace opscope {

std::map<uint32_t, std::vector<RepresentativeCall>> representative_calls(const Trace& trace) {
  std::unordered_map<uint32_t, int64_t> first_run_end;
  for (const Run& run : trace.runs) first_run_end.emplace(trace.sites[run.site].model, run.end_ns);
  // For each site, the time until which all its calls are kept: the end of its model's first run. If the model has no
  // runs, an `opscope record` trace keeps only calls with new shapes, and any other trace keeps all calls.
  std::vector<int64_t> take_all_until(trace.sites.size());
  for (const Site& site : trace.sites) {
    const auto found = first_run_end.find(site.model);
    take_all_until[site.id] = found != first_run_end.end() ? found->second : (trace.recording ? 0 : INT64_MAX);
  }
  std::map<uint32_t, std::vector<RepresentativeCall>> by_model;
  std::set<std::pair<uint32_t, uint32_t>> seen;
  std::vector<int64_t> last_shapes(trace.sites.size(), -1);
  for (const Lane& lane : trace.lanes) {
    for (size_t i = 0; i < lane.size(); ++i) {
      const RepresentativeCall call{lane.start_ns[i], lane.site[i], lane.shapes[i]};
      const bool is_new = std::exchange(last_shapes[call.site], call.shapes) != call.shapes &&
                          seen.emplace(call.site, call.shapes).second;
      if ((is_new || call.start_ns < take_all_until[call.site]) && trace.sites[call.site].level == Level::op)
        by_model[trace.sites[call.site].model].push_back(call);
    }
  }
  for (auto& [model, calls] : by_model) std::ranges::stable_sort(calls, {}, &RepresentativeCall::start_ns);
  return by_model;
}

std::vector<ExecutedOperator> executed_operators(const Trace& trace) {
  return executed_operators(trace, representative_calls(trace)[0],
                            trace.measurement ? trace.measurement->outputs : std::vector<NamedTensor>());
}

std::vector<ExecutedOperator> executed_operators(const Trace& trace, std::span<const RepresentativeCall> calls,
                                                 std::span<const NamedTensor> model_outputs) {
  std::vector<ExecutedOperator> operators;
  operators.reserve(std::min(trace.sites.size(), calls.size()));  // `by_site` and `written` point into it
  std::unordered_map<uint32_t, ExecutedOperator*> by_site;
  std::unordered_map<std::string_view, Tensor*> written;
  const auto learn_shape = [&](std::string_view name, const Tensor& tensor) {
    const auto output = written.find(name);
    if (output == written.end() || !tensor.known()) return;
    // Equal input shapes can give different output shapes, as with Slice. The output's dimensions are then unknown.
    Tensor& shape = *output->second;
    shape = shape.type == ElementType::unknown || shape == tensor ? tensor : Tensor{tensor.type, {-1}};
  };

  for (const RepresentativeCall& call : calls) {
    const Site& site = trace.sites[call.site];
    if (by_site[call.site] == nullptr) by_site[call.site] = &operators.emplace_back(ExecutedOperator{&site});
    by_site[call.site]->calls.push_back(call.shapes);
    Shapes& shapes = by_site[call.site]->shapes.try_emplace(call.shapes, trace.shapes[call.shapes]).first->second;
    for (size_t i = 0; i < std::min(site.inputs.size(), shapes.inputs.size()); ++i)
      learn_shape(site.inputs[i], shapes.inputs[i]);
    shapes.outputs.resize(std::max(shapes.outputs.size(), site.outputs.size()));
    const std::vector<Tensor>& seen = trace.shapes[call.shapes].outputs;
    for (size_t i = 0; i < site.outputs.size(); ++i) {
      written.erase(site.outputs[i]);
      if (!site.outputs[i].empty() && (i >= seen.size() || !seen[i].known()))
        written[site.outputs[i]] = &shapes.outputs[i];
    }
  }
  // `model_outputs` come from the last run only, so they cannot be used for an operator whose shapes vary.
  for (const ExecutedOperator& op : operators) {
    for (const std::string& name : op.site->outputs) {
      if (op.shapes.size() > 1) written.erase(name);
    }
  }
  for (const NamedTensor& output : model_outputs) learn_shape(output.name, output.tensor);
  return operators;
}

}  // namespace opscope
