// The models that a recorded program ran, each with its own runs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "outside/analysis/latency.h"

namespace opscope {

// Maps each model's site to its name. Models with the same name are numbered: "model", "model #2".
std::map<uint32_t, std::string> model_names(const Trace& trace);

// A runtime may count each phase of a language model as a model of its own, named "MODEL: phase". This gives "MODEL"
// for such a name, and any other name as it is.
std::string_view without_phase(std::string_view model, std::string_view phase);

struct ModelRuns {
  std::string name;
  std::string runtime;
  Latency latency;
};

// Lists the models that have counted runs, in the order that they were loaded.
std::vector<ModelRuns> runs_by_model(const Trace& trace, Counting counting);

// The same for all the runs that a flight recorder has counted.
std::vector<ModelRuns> runs_by_model(const Trace& trace, const Lifetime& lifetime);

}  // namespace opscope
