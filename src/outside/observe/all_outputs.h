// Compares two models' outputs on every example, in runs that nothing observes. It works on any runtime.
#pragma once

#include "outside/diff/output_difference.h"
#include "outside/measure/progress.h"
#include "outside/observe/lockstep.h"

namespace opscope {

// The files of --inputs. Without that option, there is one example, which has no name.
std::vector<std::string> example_names(const std::array<WorkerSpec, 2>& specs);

Result<std::array<Worker, 2>> start_sides(const std::array<WorkerSpec, 2>& specs);

struct AllOutputs {
  std::vector<OutputDifference> differences;  // each output's largest on any example
  uint32_t worst_example = 0;
  SideOutputs worst_values;  // the beginning of each output on that example
};

// `a_ends_in_product` helps to tell whether the first output holds logits.
// `first_outputs` are those of each side's first run in an earlier process. With one example, nothing is run again.
Result<AllOutputs> compare_all_outputs(const std::array<WorkerSpec, 2>& specs, SideOutputs first_outputs,
                                       bool a_ends_in_product, const Progress& progress);

}  // namespace opscope
