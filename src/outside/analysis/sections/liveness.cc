#include "outside/analysis/sections/liveness.h"

#include <algorithm>
#include <unordered_map>

#include "common/base/saturating.h"

namespace opscope {
namespace {

// `first` and `last` are positions in the order in which the operators ran.
struct LiveRange {
  AliveTensor tensor;
  size_t first = 0;
  size_t last = 0;

  int64_t bytes() const { return tensor.tensor.bytes().value_or(0); }
};

std::string operator_name(const ResolvedOperator& op, const Trace& trace) {
  return op.layers.empty() ? trace.sites[op.site].name : trace.model->layers[op.layers[0]].name;
}

std::vector<LiveRange> lifetimes_of(const Trace& trace) {
  const auto& operators = trace.model->operators;
  std::vector<LiveRange> lifetimes;
  std::unordered_map<std::string_view, size_t> by_name;
  for (size_t step = 0; step < operators.size(); ++step) {
    for (const NamedTensor& input : operators[step].inputs) {
      const auto [place, added] = by_name.try_emplace(input.name, lifetimes.size());
      // An input of a Loop's body is not alive from the start, but only once the body reads it.
      if (added) lifetimes.push_back({{input}, trace.sites[operators[step].site].parent == 0 ? 0 : step});
      lifetimes[place->second].last = step;
    }
    for (const NamedTensor& output : operators[step].outputs) {
      by_name[output.name] = lifetimes.size();
      lifetimes.push_back({{output, operator_name(operators[step], trace)}, step, step});
    }
  }
  for (const NamedTensor& output : trace.measurement ? trace.measurement->outputs : std::vector<NamedTensor>()) {
    if (const auto place = by_name.find(output.name); place != by_name.end())
      lifetimes[place->second].last = operators.size() - 1;
  }
  return lifetimes;
}

}  // namespace

std::optional<TensorMemory> tensor_memory(const Trace& trace) {
  if (!trace.model || trace.model->operators.empty()) return std::nullopt;
  std::vector<LiveRange> lifetimes = lifetimes_of(trace);
  // Without the tensors' names, we cannot tell which operator reads which output.
  if (std::ranges::any_of(lifetimes, [](const LiveRange& lifetime) { return lifetime.tensor.name.empty(); }))
    return std::nullopt;

  TensorMemory memory;
  std::vector<int64_t> change(trace.model->operators.size() + 1);
  for (const LiveRange& lifetime : lifetimes) {
    if (lifetime.tensor.constant) {
      memory.weights_bytes = add(memory.weights_bytes, lifetime.bytes());
    } else {
      change[lifetime.first] = add(change[lifetime.first], lifetime.bytes());
      change[lifetime.last + 1] = add(change[lifetime.last + 1], -lifetime.bytes());
    }
  }
  size_t peak = 0;
  int64_t bytes = 0;
  for (size_t step = 0; step + 1 < change.size(); ++step) {
    bytes = add(bytes, change[step]);
    if (bytes > memory.activations_bytes) std::tie(memory.activations_bytes, peak) = std::pair(bytes, step);
  }

  memory.peak_operator = operator_name(trace.model->operators[peak], trace);
  std::ranges::stable_sort(lifetimes, std::greater(), &LiveRange::bytes);
  for (const LiveRange& lifetime : lifetimes) {
    if (!lifetime.tensor.constant && lifetime.first <= peak && peak <= lifetime.last)
      memory.alive.push_back(lifetime.tensor);
  }
  return memory;
}

}  // namespace opscope
