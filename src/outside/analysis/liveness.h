// What a model's tensors need of memory: its weights, and its activations where most are alive.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outside/trace/trace.h"

namespace opscope {

struct AliveTensor : NamedTensor {
  std::optional<std::string> layer;  // that made it; none for an input of the model
};

struct TensorMemory {
  int64_t weights_bytes = 0;
  int64_t activations_bytes = 0;   // at the peak
  std::string peak_operator;       // which runs then
  std::vector<AliveTensor> alive;  // the largest first
};

// A tensor is alive from the operator that writes it to the last that reads it, in the order that
// they ran; the model's inputs from the start, and its outputs to the end. Empty without a model.
std::optional<TensorMemory> tensor_memory(const Trace& trace);

}  // namespace opscope
