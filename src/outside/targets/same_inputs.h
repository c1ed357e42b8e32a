// Gives both sides of a comparison the same inputs, and compares their outputs.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "outside/diff/output_difference.h"
#include "outside/measure/fresh_pairs.h"
#include "outside/targets/prepared_model.h"

namespace opscope {

struct FirstRun {
  Loaded loaded;
  Finished finished;
  WorkerCost cost;
};

// Loads the model in a fresh worker and runs it once, for the values of its inputs and outputs.
Result<FirstRun> run_once(const WorkerSpec& spec, Testbed& testbed = this_machine());

// For each output, its largest difference on any example that both sides have values for.
std::vector<OutputDifference> worst_differences(const Finished& a, const Finished& b, const ExampleSet& set);

// Makes `follower` run the examples of `leader`, whose first run is `reference`, with its own names, types and layouts.
void follow_examples(LoadRequest& follower, const LoadRequest& leader, const FirstRun& reference);

struct ComparedOutputs {
  std::vector<OutputDifference> differences;
  bool inputs_are_made_up = false;  // at least one input was neither given nor an example of the model's
  bool covers_all_examples = false;

  void fields(auto& field) { field(1, differences), field(2, inputs_are_made_up), field(3, covers_all_examples); }
};

struct SharedInputs {
  std::optional<ComparedOutputs> outputs;  // absent if the sides cannot take the same inputs
  std::array<FirstRun, 2> first_runs;      // A's and B's, on the inputs that they will be timed with
};

// Picks one side as the leader, changes the other side's worker to take the leader's inputs if they differ, and
// compares the outputs.
Result<SharedInputs> share_inputs(PreparedModel& a, PreparedModel& b);

}  // namespace opscope
