// The knobs that `tune` turns. A knob is one thing that can be varied, with the list of its choices.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "outside/measure/model_options.h"

namespace opscope {

struct TunedModel;
struct TuningSupport;

struct Choice {
  // The choice as reports show it: in the form of --set, or under the key `threads`, `cores` or `batch_size`.
  std::vector<Setting> settings;
  // Applies this choice to options in which the knob is still at its first choice.
  std::function<void(ModelOptions&)> apply;
  // The line of code that makes this choice in the user's program, if any. It does not set the number of threads.
  std::string code;
  // This choice's batch size divided by the first choice's.
  double batch_factor = 1;

  void fields(auto& field) { field(1, settings); }  // Reports need no more.
};

// The first choice is the one that the user's options have already.
using Knob = std::vector<Choice>;

// The cores that `tune` may use.
struct TunedCores {
  int count = 1;                           // Under a CPU quota, as many as it has.
  std::vector<std::vector<int>> clusters;  // The fastest first.
};

// The knob for threads and cores, followed by one for each of the runtime's settings that has more than one value to
// try.
std::vector<Knob> knobs_of(const TuningSupport& support, const TunedModel& model, const TunedCores& cores);

// A knob whose choices keep doubling the batch size. `inputs` are those that the model was loaded with. The knob is
// empty if none of them has a dimension that could be a batch.
Knob batch_knob(std::span<const NamedTensor> inputs);

}  // namespace opscope
