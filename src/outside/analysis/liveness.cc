#include "outside/analysis/liveness.h"

#include <algorithm>
#include <unordered_map>

#include "outside/analysis/breakdown.h"

namespace opscope {
namespace {

struct Life {
  AliveTensor tensor;
  size_t first = 0;
  size_t last = 0;

  int64_t bytes() const { return tensor.tensor.bytes().value_or(0); }
};

std::string name_of(const ResolvedOperator& op, const Trace& trace) {
  return op.layers.empty() ? trace.sites[op.site].name : trace.model->layers[op.layers[0]].name;
}

std::vector<Life> lives_of(const Trace& trace) {
  const auto& operators = trace.model->operators;
  std::vector<Life> lives;
  std::unordered_map<std::string_view, size_t> by_name;
  for (size_t step = 0; step < operators.size(); ++step) {
    for (const NamedTensor& input : operators[step].inputs) {
      const auto [place, added] = by_name.try_emplace(input.name, lives.size());
      // The inputs of a Loop's body come into being with it.
      if (added) lives.push_back({{input}, trace.sites[operators[step].site].parent == 0 ? 0 : step});
      lives[place->second].last = step;
    }
    for (const NamedTensor& output : operators[step].outputs) {
      by_name[output.name] = lives.size();
      lives.push_back({{output, name_of(operators[step], trace)}, step, step});
    }
  }
  for (const NamedTensor& output : trace.measurement ? trace.measurement->outputs : std::vector<NamedTensor>()) {
    if (const auto place = by_name.find(output.name); place != by_name.end())
      lives[place->second].last = operators.size() - 1;
  }
  return lives;
}

}  // namespace

std::optional<TensorMemory> tensor_memory(const Trace& trace) {
  if (!trace.model || trace.model->operators.empty()) return std::nullopt;
  std::vector<Life> lives = lives_of(trace);
  // Without edges there are no lives to tell.
  if (std::ranges::any_of(lives, [](const Life& life) { return life.tensor.name.empty(); })) return std::nullopt;

  TensorMemory memory;
  std::vector<int64_t> change(trace.model->operators.size() + 1);
  for (const Life& life : lives) {
    if (life.tensor.constant) {
      memory.weights_bytes = add(memory.weights_bytes, life.bytes());
    } else {
      change[life.first] = add(change[life.first], life.bytes());
      change[life.last + 1] = add(change[life.last + 1], -life.bytes());
    }
  }
  size_t peak = 0;
  int64_t bytes = 0;
  for (size_t step = 0; step + 1 < change.size(); ++step) {
    bytes = add(bytes, change[step]);
    if (bytes > memory.activations_bytes) std::tie(memory.activations_bytes, peak) = std::pair(bytes, step);
  }

  memory.peak_operator = name_of(trace.model->operators[peak], trace);
  std::ranges::stable_sort(lives, std::greater(), &Life::bytes);
  for (const Life& life : lives) {
    if (!life.tensor.constant && life.first <= peak && peak <= life.last) memory.alive.push_back(life.tensor);
  }
  return memory;
}

}  // namespace opscope
